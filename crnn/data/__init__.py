"""Labelled samples: reading, checking and generating them."""
