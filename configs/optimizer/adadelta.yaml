name: adadelta
lr: 1.0
weight_decay: 0.0
warmup: 0.0
cooldown: 0.0
