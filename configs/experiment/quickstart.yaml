# @package _global_
# Needs no data, download or system font.
defaults:
  - override /dataset: synthetic

init: none
minutes: 1
dataset:
  synth:
    style: clean
    max_length: 30
