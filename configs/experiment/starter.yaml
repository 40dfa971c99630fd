# @package _global_
# scripts/train_starter.py adds the fonts and the corpus.
defaults:
  - override /dataset: synthetic
  - override /alphabet: latin
  - override /augment: none  # The generator wears its lines itself.

init: none
epochs: 27
batch_columns: 8192
optimizer:
  lr: 0.012
model:
  image:
    stretch: 1.2
  dropout: 0.0
dataset:
  synthetic_val: 500
  synth:
    invented: 0.2
    vary: 0.4
    rare: 0.12
    min_length: 1
    max_length: 72
