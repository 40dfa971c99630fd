"""From labelled samples to the batches that a recognizer learns from."""
