# print.yaml explains the keys.
stretch: 0.16
zoom: 0.16
shrink: 0.25
shift: 0.065
slope: 0.13
slant: 0.4
elastic: 0.03
margin: 0.33
blur: 1.0
stroke: 1.1
contrast: 0.2
noise: 0.1
erase: 0.03
invert: 0.0
