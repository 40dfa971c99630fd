train: null          # A path, or a list of them.
val: null
format: auto
encoding: utf-8
corrections: null    # A label list from `crnn audit`, laid over `train`.
val_share: 0.1       # Held out of `train` when there is no `val`.
val_limit: 10000
cache_mb: 1024       # Scaled lines kept in memory.
synthetic_share: 0.0
