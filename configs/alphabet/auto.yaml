name: auto
path: null
