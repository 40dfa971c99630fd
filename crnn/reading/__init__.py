"""From files and images to their text, without torch."""
