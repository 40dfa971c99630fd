name: latin
path: null
