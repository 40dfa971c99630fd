# @package _global_
# Words cut from photographs. With dataset=mixed, rendered signs are blended in.
defaults:
  - override /augment: scene

model:
  frames_per_symbol: 3.0
  dropout: 0.2
dataset:
  synth:
    style: scene
    size: 32
    max_words: 1
    min_length: 2
    max_length: 14
    vary: 0.12
    rare: 0.03
