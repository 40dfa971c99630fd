# @package _global_
# Printed or typed lines, in any script.
defaults:
  - override /augment: print
