defaults:
  - files
  - _self_

synthetic_share: 0.5
synth:
  style: print
