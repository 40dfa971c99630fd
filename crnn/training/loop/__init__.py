"""The training loop, for any task. All that bends Lightning is here."""
