# @package _global_
alphabet:
  name: alnum
  path: null
text:
  fold_case: true  # The set has no capitals.
