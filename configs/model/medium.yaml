# `small` with one more convolution and LSTM, for handwriting.
defaults:
  - small
  - _self_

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
