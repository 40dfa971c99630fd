"""Whole pages: their layout, its XML formats, and finding and cutting their lines."""
