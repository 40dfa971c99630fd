name: muon
lr: auto       # 0.02, or less when fine-tuning.
decay: auto    # 8. It is summed over the run: 1 would shrink a weight by e at the full rate.
warmup: 0.03   # Shares of the budget over which the rate rises, and falls to 0.
cooldown: 0.97
pull: auto     # Share of the way back to the initial weights, in each step at the full rate.
blend: auto    # Their share in the saved weights. Both are 0 unless fine-tuning on few lines.
