# For handwriting, as the bundled model has it: `small`, with more context along the line.
image:
  height: 32
  stretch: 1.0  # The least; it is raised until the median line has `frames_per_symbol`.
  strokes: 5
  width: null
  margin: 8
  channels: 1
  tone: ink
frames_per_symbol: 3.4
dropout: 0.1
network:
  convs:
    - {channels: 16, stride: [2, 2]}
    - {channels: 32, pool: {kernel: [2, 2], stride: [2, 2]}}
    - {channels: 64}
    - {channels: 64, residual: true}
    - {channels: 96, stride: [2, 1]}
    - {channels: 96, residual: true}
    - {channels: 192, kernel: [4, 1], stride: [2, 1], padding: [0, 0]}
    - {channels: 192, kernel: [1, 3], padding: [0, 1], residual: true}
    - {channels: 192, kernel: [1, 3], padding: [0, 1], residual: true}
  recurrent:
    - {hidden: 128}
    - {hidden: 128, residual: true}
  shortcut: true
