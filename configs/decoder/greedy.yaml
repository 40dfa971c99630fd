kind: null  # Greedy, unless another option needs the beam.
