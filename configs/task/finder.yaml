# @package _global_
task: finder
init_choices: [finder]

model: auto             # The initial finder's network, or else the usual one.
batch_crops: auto       # Crops of 256 x 256 pixels in a batch, on each device.
dataset:
  train: null           # PAGE XML or ALTO: a file, a folder, or a list of them.
  val: null
  val_share: 0.1        # Held out of `train` when there is no `val`.
  val_limit: 100
  cache_mb: 1024        # Pages kept in memory.
  synthetic_share: 0.5  # Composed pages, which keep up what the real ones do not show.
  synth:
    min_length: 20
    rare: 0.0
