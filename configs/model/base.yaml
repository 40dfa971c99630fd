image:
  height: 32
  stretch: 1.0
  width: null
  channels: 1
  tone: ink
frames_per_symbol: 2.2
dropout: 0.1
network:
  convs:
    - {channels: 24, kernel: [4, 4], stride: [2, 2]}
    - {channels: 48, stride: [2, 2]}
    - {channels: 48, residual: true}
    - {channels: 64, stride: [2, 1]}
    - {channels: 128, kernel: [4, 1], padding: [0, 0]}
  recurrent:
    - {hidden: 96}
  shortcut: true
