# @package _global_
# The line finder, from pages whose lines are marked in PAGE XML or ALTO.
defaults:
  - override /task: finder
