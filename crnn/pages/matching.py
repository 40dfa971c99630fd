"""Which found lines are the true ones."""

from collections.abc import Sequence

import numpy as np

from crnn.pages.layout import Box

LEAST_OVERLAP = 0.5
"""Of the two boxes' union."""


def match_lines(true_boxes: Sequence[Box], found_boxes: Sequence[Box]) -> list[tuple[int, int]]:
    """Pairs of a true and a found box's indices. Each box is in one at most, the best first."""
    true = np.array(true_boxes, np.float64).reshape(-1, 1, 4)
    found = np.array(found_boxes, np.float64).reshape(1, -1, 4)
    sides = np.minimum(true[..., 2:], found[..., 2:]) - np.maximum(true[..., :2], found[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (true, found))
    overlap = shared / np.maximum(areas - shared, 1e-9)
    pairs: dict[int, int] = {}
    taken = set()
    candidates = np.argwhere(overlap >= LEAST_OVERLAP).tolist()
    for one, other in sorted(candidates, key=lambda pair: -overlap[pair[0], pair[1]]):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return list(pairs.items())
