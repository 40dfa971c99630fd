# The crnn.pytorch project's variant of the paper's network. `crnn import` reads its weights.
image:
  height: 32
  stretch: 1.0
  width: 100
  channels: 1
  tone: plain
frames_per_symbol: 2.2
dropout: 0.0
network:
  convs:
    - {channels: 64, norm: false, pool: {kernel: [2, 2], stride: [2, 2]}}
    - {channels: 128, norm: false, pool: {kernel: [2, 2], stride: [2, 2]}}
    - {channels: 256}
    - {channels: 256, norm: false, pool: {kernel: [2, 2], stride: [2, 1], padding: [0, 1]}}
    - {channels: 512}
    - {channels: 512, norm: false, pool: {kernel: [2, 2], stride: [2, 1], padding: [0, 1]}}
    - {channels: 512, kernel: [2, 2], padding: [0, 0]}
  recurrent:
    - {hidden: 256, projection: 256}
    - {hidden: 256}
