"""Labelled lines, rendered from text and fonts and made to look like real crops."""
