name: ascii
path: null
