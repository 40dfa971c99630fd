"""Comparing transcripts with labels."""
