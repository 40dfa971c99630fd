# @package _global_
# Handwritten lines.
defaults:
  - override /augment: handwriting

init_choices: [handwriting, starter]
model:
  frames_per_symbol: 4.0
  dropout: 0.3
