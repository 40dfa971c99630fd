# For a GPU, or hours on a CPU.
image:
  height: 48
  stretch: 1.0
  width: null
  margin: 8
  channels: 1
  tone: ink
frames_per_symbol: 3.4
dropout: 0.2
network:
  convs:
    - {channels: 32, stride: [2, 2]}
    - {channels: 64, pool: {kernel: [2, 2], stride: [2, 2]}}
    - {channels: 128}
    - {channels: 128, residual: true}
    - {channels: 192, stride: [2, 1]}
    - {channels: 192, residual: true}
    - {channels: 256, kernel: [4, 1], stride: [2, 1], padding: [0, 0]}
  recurrent:
    - {hidden: 192}
    - {hidden: 192, residual: true}
  shortcut: true
