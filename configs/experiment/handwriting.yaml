# @package _global_
# Handwritten lines, whose loops make the small letters a smaller share of the height.
defaults:
  - override /augment: handwriting

model:
  image:
    height: 48
  dropout: 0.3
