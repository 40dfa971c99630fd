task: recognizer
experiment: null
init: none
init_choices:
- starter
optimizer:
  name: muon
  lr: 0.02
  decay: 8.0
  warmup: 0.03
  cooldown: 0.97
minutes: null
epochs: null
stop_early: false
out: format-2
resume: false
seed: 0
save_every: 60.0
threads: 1
workers: 0
trainer:
  accelerator: cpu
  devices: 1
  num_nodes: 1
  precision: bf16-mixed
  log_every_n_steps: 20
  max_steps: 300
dataset:
  train: null
  val: null
  format: auto
  encoding: utf-8
  corrections: null
  val_share: 0.1
  val_limit: 10000
  cache_mb: 1024.0
  synthetic_share: 1.0
  synthetic_epoch: 10000
  synthetic_val: 40
  synthetic_symbols: 0123456789
  synth:
    style: clean
    fonts: builtin
    size: 28
    corpus: []
    words: []
    pattern: []
    encoding: utf-8
    invented: 0.0
    min_length: 3
    max_length: 6
    max_words: null
    vary: 0.3
    rare: 0.15
alphabet:
  name: digits
  path: null
  symbols: 0123456789
text:
  normalization: NFC
  whitespace: collapse
  fold_case: false
direction: ltr
model:
  preset: small
  image:
    height: 32
    stretch: 1.0
    width: null
    margin: 8
    channels: 1
    tone: ink
  frames_per_symbol: 3.4
  network:
    convs:
    - kernel:
      - 3
      - 3
      stride:
      - 2
      - 2
      padding:
      - 1
      - 1
      channels: 8
      norm: true
      residual: false
      pool: null
    - kernel:
      - 3
      - 3
      stride:
      - 2
      - 2
      padding:
      - 1
      - 1
      channels: 12
      norm: true
      residual: false
      pool: null
    - kernel:
      - 8
      - 1
      stride:
      - 1
      - 1
      padding:
      - 0
      - 0
      channels: 16
      norm: true
      residual: false
      pool: null
    recurrent:
    - hidden: 8
      projection: null
      residual: false
    shortcut: true
  dropout: 0.1
loss:
  backend: warpctc
augment:
  stretch: 0.12
  zoom: 0.12
  shrink: 0.4
  shift: 0.05
  slope: 0.1
  slant: 0.15
  elastic: 0.02
  margin: 0.33
  blur: 1.0
  stroke: 1.1
  contrast: 0.2
  noise: 0.1
  erase: 0.0
  invert: 0.0
decoder:
  kind: null
  width: null
  nbest: 1
  lm: null
  lm_weight: null
  insertion_bonus: null
  lexicon: null
  whole_line: false
  pattern: null
  allow: null
batch_columns: 1024
batch_lines: null
asked:
  optimizer.lr: auto
  optimizer.decay: auto
  stop_early: auto
  trainer.accelerator: auto
  trainer.precision: auto
  dataset.synthetic_symbols: auto
  alphabet.symbols: null
  text.normalization: auto
  text.whitespace: auto
  text.fold_case: auto
  direction: auto
  model.image.height: auto
  model.image.stretch: auto
  model.image.width: auto
  model.image.margin: auto
  model.image.channels: auto
  model.image.tone: auto
  model.frames_per_symbol: auto
  model.network.shortcut: auto
  model.dropout: auto
  batch_lines: auto
