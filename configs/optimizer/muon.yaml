name: muon
lr: 0.01
weight_decay: 0.01
warmup: 0.03   # Shares of the budget over which the rate rises, and falls to 0.
cooldown: 0.7
