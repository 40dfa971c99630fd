kind: beam
width: 16
