# Any argument of Lightning's Trainer may be added.
accelerator: auto
devices: 1
num_nodes: 1
precision: auto  # bfloat16 where the hardware has it.
log_every_n_steps: 20
