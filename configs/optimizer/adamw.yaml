name: adamw
lr: 0.002
decay: 0.5
warmup: 0.03
cooldown: 0.7
