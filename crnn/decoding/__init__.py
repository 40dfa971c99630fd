"""From per-frame log-probabilities to transcripts."""
