# Each value is the most that a line gets; 0 turns it off. Lengths are in line heights.
stretch: 0.12  # Change of width, as a share.
zoom: 0.12     # Change of the text's height, as a share.
shrink: 0.4    # Loss of size both ways, as in a loose crop. Half of the lines have none.
shift: 0.05    # Up or down.
slope: 0.1     # Rise from one end of the line to the other.
slant: 0.15    # Lean of the letters.
elastic: 0.02  # Typical local displacement.
margin: 0.33   # Empty space before the text.
blur: 1.0      # 1 replaces each pixel by the mean of its neighbours.
stroke: 1.1    # Thicker or thinner ink.
contrast: 0.2  # Fading, as a share.
noise: 0.1     # Deviation, as a share of full contrast.
erase: 0.0     # Share of the line that is blanked in small patches.
invert: 0.0    # Share of lines with light and dark swapped.
