# @package _global_
# scripts/train_starter.py adds the real lines, the fonts and the corpus.
defaults:
  - override /dataset: synthetic
  - override /alphabet: latin

init: none
epochs: 18
batch_columns: 8192
optimizer:
  lr: 0.008
  decay: 6
model:
  image:
    stretch: 1.2
  frames_per_symbol: 0
  dropout: 0.02
augment:  # Less than usual: the generator wears its lines itself, and the real ones are varied.
  shrink: 0.25
  elastic: 0.012
  blur: 0.6
  stroke: 0.8
  noise: 0.05
dataset:
  synth:
    invented: 0.03
    vary: 0.35
    rare: 0.05
    min_length: 1
    max_length: 64
