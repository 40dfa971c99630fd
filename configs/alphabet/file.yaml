name: file
path: null
