# print.yaml explains the keys.
stretch: 0.2
zoom: 0.12
shrink: 0.0
shift: 0.06
slope: 0.2
slant: 0.25
elastic: 0.015
margin: 0.2
blur: 1.0
stroke: 0.6
contrast: 0.3
noise: 0.08
erase: 0.0
invert: 0.1
