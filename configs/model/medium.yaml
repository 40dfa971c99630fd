# `small` with one more convolution and LSTM, as the bundled handwriting model has.
image:
  height: 32
  stretch: 1.0  # The least; it is raised until the median line has `frames_per_symbol`.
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
    - {channels: 160, kernel: [4, 1], stride: [2, 1], padding: [0, 0]}
  recurrent:
    - {hidden: 96}
    - {hidden: 96, residual: true}
  shortcut: true
