# @package _global_
# The published set-up, for LMDB or MJSynth data: 100x32, 36 symbols, Adadelta, batches of 64.
defaults:
  - override /alphabet: alnum
  - override /optimizer: adadelta
  - override /augment: none

batch_columns: 6400
init_choices: []
model:
  preset: paper
  image:
    width: 100
