"""The formats in which readings are written."""
