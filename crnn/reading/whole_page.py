"""Tells a page from a line. Squeezed to a line's height, a page would read as silent nonsense."""

import numpy as np
from PIL import Image, ImageFilter

from crnn.errors import ImageError
from crnn.lines import LEAST_CONTRAST

MIN_PAGE_HEIGHT = 200
MAX_PAGE_ASPECT = 3
MIN_PAGE_LINES = 5
"""A loose crop shows up to three."""
MIN_STROKES = 12
"""Crossed by a row through a line of text, in one half of the page. A large word has fewer."""
MIN_LINE_ROWS = 3
MIN_PAPER_SHARE = 0.6
"""A photograph has less of one tone."""
THUMBNAIL_SIDE = 1000


def refuse_whole_page(image: Image.Image) -> None:
    if image.height < MIN_PAGE_HEIGHT or image.width > MAX_PAGE_ASPECT * image.height:
        return
    grey = image.convert("L").reduce(max(max(image.size) // THUMBNAIL_SIDE, 1))
    pixels = np.asarray(grey.filter(ImageFilter.BoxBlur(1)))  # Dithering is not strokes.
    darkest, paper, lightest = np.percentile(pixels[::4, ::4], (0.5, 50, 99.5))
    ink = darkest if paper - darkest > lightest - paper else lightest
    contrast = abs(paper - ink)
    if contrast < LEAST_CONTRAST:
        return
    if np.mean(np.abs(pixels[::4, ::4] - paper) < contrast / 4) < MIN_PAPER_SHARE:
        return
    # Halves are counted apart, because skew and columns blur the gaps between lines.
    halves = np.array_split(pixels > (paper + ink) / 2, 2, axis=1)
    if max(_text_lines(np.diff(half).sum(axis=1) // 2) for half in halves) >= MIN_PAGE_LINES:
        raise ImageError(
            "this looks like a whole page, but images of single lines or words are expected; "
            "cut it into lines, or give PAGE XML or ALTO that marks them"
        )


def _text_lines(strokes: np.ndarray) -> int:
    """Bands of rows that cross many strokes, with nearly clear rows between them."""
    busy = max(float(np.percentile(strokes, 95)) / 2, MIN_STROKES)
    is_text = strokes[(strokes >= busy) | (strokes <= busy / 3)] >= busy
    edges = np.flatnonzero(np.diff(is_text, prepend=False, append=False))
    return int(np.count_nonzero(edges[1::2] - edges[::2] >= MIN_LINE_ROWS))
