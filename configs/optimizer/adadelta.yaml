name: adadelta
lr: auto     # 1, or less when fine-tuning.
decay: auto  # 0
warmup: 0.0
cooldown: 0.0
pull: auto
blend: auto
