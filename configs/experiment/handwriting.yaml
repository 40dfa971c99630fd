# @package _global_
# Handwritten lines. They keep the starter's height, so that training can start from it.
defaults:
  - override /augment: handwriting

model:
  frames_per_symbol: 4.0
  dropout: 0.3
