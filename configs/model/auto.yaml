# The initial model's image size and network. Without one, those of `preset`.
preset: small
image:
  height: auto
  stretch: auto
  strokes: auto
  width: auto
  margin: auto
  channels: auto
  tone: auto
frames_per_symbol: auto
dropout: auto
network:
  convs: auto
  recurrent: auto
  shortcut: auto
