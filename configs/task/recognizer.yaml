# @package _global_
defaults:
  - _self_
  - /dataset: files
  - /alphabet: auto
  - /model: auto
  - /loss: warpctc
  - /augment: print
  - /decoder: greedy

task: recognizer
# init=auto takes the first of these bundled models that fits, unless another reads far better.
init_choices: [starter, handwriting]

text:                    # auto is the initial model's rule, or else the first that is listed.
  normalization: auto    # NFC, NFKC, NFD or none.
  whitespace: auto       # collapse or keep.
  fold_case: auto        # false or true.
direction: auto          # ltr or rtl.

batch_columns: auto      # A batch's lines times its width in pixels, on each device.
batch_lines: auto        # The most lines in a batch, or null.
