name: adamw
lr: 0.002
weight_decay: 0.01
warmup: 0.03
cooldown: 0.7
