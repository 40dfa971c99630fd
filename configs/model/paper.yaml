# Shi, Bai and Yao (2015): 8.3 M parameters.
image:
  height: 32
  stretch: 1.0
  width: null
  channels: 1
  tone: plain
frames_per_symbol: 2.2
dropout: 0.0
network:
  convs:
    - {channels: 64, norm: false, pool: {kernel: [2, 2], stride: [2, 2]}}
    - {channels: 128, norm: false, pool: {kernel: [2, 2], stride: [2, 2]}}
    - {channels: 256, norm: false}
    - {channels: 256, norm: false, pool: {kernel: [2, 1], stride: [2, 1]}}
    - {channels: 512}
    - {channels: 512, pool: {kernel: [2, 1], stride: [2, 1]}}
    - {channels: 512, norm: false, kernel: [2, 2], padding: [0, 0]}
  recurrent:
    - {hidden: 256, projection: 256}
    - {hidden: 256}
