"""A line's image, cut from its page."""

import functools
import os
import threading
from dataclasses import replace

from PIL import Image

from crnn.errors import ImageError
from crnn.images import open_image
from crnn.pages.crop import cut_line
from crnn.pages.layout import TextLine
from crnn.records import Record

_decoding = threading.Lock()


class PageLine(Record, frozen=True):
    path: str
    """The page's image."""
    line: TextLine

    @staticmethod
    def of(path: str, line: TextLine) -> "PageLine":
        """Without the text, so that two transcriptions of one line have equal images."""
        return PageLine(path, replace(line, text=None))

    def open(self) -> Image.Image:
        page = _page_image(self.path)
        try:
            return cut_line(page, self.line).image
        except ImageError as error:
            raise ImageError(f"{self.path}: {error}") from error


def _page_image(path: str) -> Image.Image:
    """A page's lines come one after another, from several threads; it is decoded once for all."""
    modified = os.path.getmtime(path) if os.path.exists(path) else None
    with _decoding:
        return _decoded(path, modified)


@functools.lru_cache(maxsize=2)
def _decoded(path: str, modified: float | None) -> Image.Image:
    return open_image(path)
