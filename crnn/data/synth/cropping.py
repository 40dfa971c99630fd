"""Cutting a line out of its page: margins, the lines above and below, rules and skew."""

from random import Random

import numpy as np
from PIL import Image

from crnn.data.synth.glyphs import Type
from crnn.data.synth.options import Medium
from crnn.lines import Pixels

_HIDDEN_ABOVE, _HIDDEN_BELOW = 0.1, 0.5
"""The share of a neighbour's ink that is always cut off, or either line could be the one."""
_FITS = {"typeset": (20, 48, 32), "typed": (10, 30, 60), "written": (50, 40, 10)}
"""Odds of a tight, an even and a loose box. A hand's long loops leave room enough."""


def ink_rows(line: Pixels, type_: Type, tight: bool) -> tuple[int, int]:
    """The rows of the ink, widened to the ascenders and descenders unless `tight`."""
    inked = np.flatnonzero(line.max(axis=0))
    top, bottom = int(inked[0]), int(inked[-1]) + 1
    # Alone in a tight box, a full stop is a blot and a dash is a bar.
    if tight and bottom - top > 0.45 * type_.size:
        return top, bottom
    return min(top, type_.top), max(bottom, type_.top + type_.size)


def with_columns(page: Pixels, text: str, scale: float) -> Pixels:
    """Narrower or wider, but never so narrow that a network has too few frames for the text."""
    columns = max(round(len(page) * scale), int(page.shape[1] * len(text) / 5) + 1)
    if columns == len(page):
        return page
    image = Image.fromarray(page).resize((page.shape[1], columns), Image.Resampling.BILINEAR)
    return np.asarray(image)


def upright(columns: Pixels) -> Image.Image:
    return Image.fromarray(np.ascontiguousarray(columns.T))


def with_margins(line: Pixels, top: int, bottom: int, left: int, right: int) -> Pixels:
    """Rows `top` to `bottom`, which may lie outside the line, between blank columns."""
    page = np.zeros((left + len(line) + right, bottom - top), np.uint8)
    paste(page, line, left, -top)
    return page


def paste(page: Pixels, ink: Pixels, column: int, row: int) -> None:
    """Add the part of the ink that falls on the page."""
    columns = slice(max(column, 0), max(column + ink.shape[0], 0))
    target = page[columns, max(row, 0) : max(row + ink.shape[1], 0)]
    source = ink[max(-column, 0) :, max(-row, 0) :][: target.shape[0], : target.shape[1]]
    np.maximum(target, source, out=target)


def bend(page: Pixels, rise: float, bow: float, spare: int) -> Pixels:
    """Shift the columns along a slope and an arc, and cut off `spare` rows."""
    along = np.arange(len(page)) / len(page) - 0.5
    curve = along * (rise + 4 * bow * along)
    curve += spare / 2 + 0.5 - (curve.min() + curve.max()) / 2
    columns, rows = page.shape
    shape = columns, spare + 1, rows - spare
    windows = np.ndarray(shape, np.uint8, page, strides=(rows, 1, 1))  # A column at every shift.
    bent: Pixels = windows[np.arange(columns), curve.astype(np.intp)]
    return bent


def crop_from_page(
    rng: Random, line: Pixels, type_: Type, medium: Medium, underline: bool
) -> Pixels:
    """The line as a layout analyser or a person would have boxed it."""
    size, typed = type_.size, medium == "typed"
    fit = rng.choices(("tight", "even", "loose"), _FITS[medium])[0]
    top, bottom = ink_rows(line, type_, fit == "tight")
    above, below = _margins(rng, fit)

    rise = bow = 0.0
    if rng.random() < 0.45:
        rise = min(
            max(rng.gauss(0, 0.012 if typed else 0.007) * len(line), -0.8 * size), 0.8 * size
        )
        bow = rng.gauss(0, 0.08 * size) * min(len(line) / (20 * size), 1) * (rng.random() < 0.3)
    spare = round(abs(rise) + abs(bow) + 0.5) if rise else 0
    # The box of a skewed line is taller, and part of its slack is taken from the margins.
    top -= round(max(above * size - spare / 4, min(above, 0) * size)) + spare
    bottom += round(max(below * size - spare / 4, min(below, 0) * size)) + spare

    left, right = _side_margin(rng, size), _side_margin(rng, size)
    page = with_margins(line, top, bottom, left, right)
    if rng.random() < (0.1 if fit == "tight" else 0.7):
        pitch = size * (1 + 0.9 * rng.betavariate(1.1, 4))
        by_row = line[:: 1 + len(line) // 100].sum(axis=0).cumsum()
        head, middle = by_row.searchsorted(
            by_row[-1] * np.array((_HIDDEN_ABOVE, 1 - _HIDDEN_BELOW))
        )
        up, down = max(pitch, head + 1 - top), max(pitch, bottom - middle)
        for distance in (-up, down):
            if rng.random() < 0.85:
                _add_neighbour(rng, page, line, round(distance) - top)
    if underline:
        _add_underline(rng, page[left : left + len(line)], type_.baseline - top, size)
    if rng.random() < 0.04:
        _add_border(rng, page, left, right, size)
    return bend(page, rise, bow, spare) if spare else page


def _margins(rng: Random, fit: str) -> tuple[float, float]:
    """Above and below, in type sizes. A negative one clips the descenders."""
    if fit == "tight":
        return rng.uniform(0, 0.1), rng.uniform(0, 0.1)
    if fit == "even":
        return rng.uniform(0, 0.4), rng.uniform(-0.06, 0.35)
    return rng.triangular(0.1, 1.3, 0.6), rng.triangular(-0.15, 0.9, 0.05)


def _side_margin(rng: Random, size: int) -> int:
    return round(size * rng.random() * rng.choices((0.1, 0.6, 2.5), (30, 62, 8))[0])


def _add_neighbour(rng: Random, page: Pixels, line: Pixels, row: int) -> None:
    """Only a sliver shows, so the line's own ink, moved along, serves as well as new text."""
    if rng.random() < 0.2:  # The end of a paragraph.
        page = page[: rng.randrange(len(page))]
    shift = round(len(line) * rng.uniform(0.1, 0.9))
    paste(page, line, -shift, row)
    paste(page, line, len(line) - shift + 4, row)


def _add_underline(rng: Random, page: Pixels, baseline: int, size: int) -> None:
    start, end = 0, len(page)
    if rng.random() < 0.4:
        start, end = sorted((rng.randrange(end), rng.randrange(end)))
    row = baseline + round(size * rng.uniform(0.06, 0.26))
    rule = np.full((end - start, max(1, round(size * rng.uniform(0.03, 0.08)))), 230, np.uint8)
    if rng.random() < 0.3:  # Typed, one stroke a letter.
        rule[:: round(0.65 * size)] = 0
    paste(page, rule, start, row)


def _add_border(rng: Random, page: Pixels, left: int, right: int, size: int) -> None:
    """The rule of a table or a form, along an edge of the crop."""
    thickness = rng.randint(1, max(1, size // 12))
    if rng.random() < 0.7:
        page[:, rng.choice((slice(thickness), slice(-thickness, None)))] = 230
    elif min(left, right) > thickness + 0.15 * size and page.shape[1] > 1.35 * size:
        page[rng.choice((slice(thickness), slice(-thickness, None)))] = 230
