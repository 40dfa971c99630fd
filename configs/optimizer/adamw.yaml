name: adamw
lr: auto     # 0.002, or less when fine-tuning.
decay: auto  # 0.5
warmup: 0.03
cooldown: 0.7
pull: auto
blend: auto
