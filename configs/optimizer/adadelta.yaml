name: adadelta
lr: 1.0
decay: 0.0
warmup: 0.0
cooldown: 0.0
