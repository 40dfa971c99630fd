defaults:
  - files
  - _self_

synthetic_share: 1.0
synthetic_epoch: 10000  # Lines that count as an epoch. None is seen twice.
synthetic_val: 200      # Rendered for validation when there is no `val`.
synth:
  style: print
