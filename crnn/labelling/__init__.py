"""Making ground truth: cutting pages into lines, and giving those their labels."""
