"""The one line that a labelled image shows, cut alike for training, validation and scoring."""

import functools
import threading
from collections.abc import Callable
from dataclasses import replace

from PIL import Image

from crnn.data.page_line import PageLine
from crnn.data.sample import ImageSource
from crnn.engines.finder import load_finder
from crnn.errors import ImageError
from crnn.lines import Line
from crnn.pages.layout import Layout
from crnn.reading.page_reader import CutPage, FindLines, PageOptions, PageReader
from crnn.reading.sources import whole_source
from crnn.spec import ModelSpec
from crnn.text import Direction


def lazy_finder(load: Callable[[], FindLines]) -> FindLines:
    """Loaded on first use, which tight lines and words never come to."""
    lock, loaded = threading.Lock(), functools.cache(load)

    def find(image: Image.Image, direction: Direction) -> Layout:
        with lock:
            finder = loaded()
        return finder(image, direction)

    return find


_bundled_finder = lazy_finder(load_finder)


def cut_sample(
    reader: PageReader, sample: ImageSource, image: Image.Image | None = None
) -> CutPage:
    """With one piece, or a fault. Give the image if it is already open."""
    source = whole_source(sample.open if image is None else lambda: image)
    if not isinstance(sample, PageLine):
        found = reader.cut(source)
        if found.pieces and not any(region.is_row for region in found.page.layout.regions):
            return _main_line(found)
    return replace(reader, options=PageOptions("line")).cut(source)


def sample_line(sample: ImageSource, image: Image.Image, spec: ModelSpec) -> Line:
    """What `crnn evaluate` would give the network. Raises ImageError."""
    cut = cut_sample(PageReader(spec, _bundled_finder, PageOptions("auto")), sample, image)
    if not cut.pieces:
        raise ImageError(cut.page.fault)
    return next(iter(cut.pieces.values())).line


def _main_line(cut: CutPage) -> CutPage:
    """A label is one line. Where its neighbours show, that is the longest near the middle."""
    if len(cut.pieces) == 1:
        return cut
    layout = cut.page.layout

    def prominence(box: tuple[float, float, float, float]) -> float:
        return (box[2] - box[0]) * (1 - abs((box[1] + box[3]) / layout.size[1] - 1))

    line = max(
        (at for at in layout.lines if at.id in cut.pieces), key=lambda at: prominence(at.box)
    )
    return cut._replace(pieces={line.id: cut.pieces[line.id]})
