"""The pages of a PDF as images, through PDFium."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from crnn.errors import ImageError
from crnn.images import LEAST_DPI, MAX_PIXELS, Decoded, ordinary_file
from crnn.pages.layout import Box
from crnn.tiff import MAX_PAGES

DPI = 300
"""For a page that is not a scan."""
SCAN_COVER = 0.5
"""The share of a scanned page that its images cover, at least."""
MAX_MARKS_ON_A_SCAN = 10
"""Stamps and page numbers. With more, the image is only a backdrop."""
CACHED_BYTES = 32_000_000
"""PDFium keeps all that it has read until the file is closed, so it is opened anew after this."""

_lock = threading.RLock()
"""PDFium must not be entered twice, even for different files."""


class PdfFile:
    """Any thread may use it. Its methods raise ImageError."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._document: Any = None
        self._loads = 0
        with self._opened(path) as document:
            self.page_count = len(document)
            self._loads_allowed = CACHED_BYTES * self.page_count / os.path.getsize(path)
        if self.page_count > MAX_PAGES:
            raise ImageError(f"{path}: the limit is {MAX_PAGES:,} pages; split the file")

    def render(self, index: int, long_side: int | None, grey: bool) -> Decoded:
        """A scan's full size is its own. It is halved while it stays `long_side` long."""
        with self._page(index) as page:
            size = _full_size(page)
            reduction = 1 << max((max(size) // (long_side or max(size))).bit_length() - 1, 0)
            width, height = (max(length // reduction, 1) for length in size)
            form = raw.FPDFBitmap_Gray if grey else raw.FPDFBitmap_BGR
            with closing(pdfium.PdfBitmap.new_native(width, height, form)) as bitmap:
                bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
                raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, raw.FPDF_ANNOT)
                pixels, stride = bitmap.buffer, bitmap.stride
        mode, stored = ("L", "L") if grey else ("RGB", "BGR")
        image = Image.frombuffer(mode, (width, height), pixels, "raw", stored, stride, 1)
        return Decoded(image, size, lost_colour=grey)

    def text_boxes(self, index: int) -> list[Box] | None:
        """Where the page has text, in its own units. None if all that it shows has its text."""
        with self._page(index) as page, closing(page.get_textpage()) as text:
            if not text.get_text_range().strip():
                return []
            objects = list(page.get_objects())
            has_image = any(each.type == raw.FPDF_PAGEOBJ_IMAGE for each in objects)
            if not has_image or any(map(_is_invisible_text, objects)):
                return None
            return [text.get_rect(number) for number in range(text.count_rects())]

    def __del__(self) -> None:
        self._close()

    def _close(self) -> None:
        with _lock:
            if self._document is not None:
                self._document.close()
            self._document, self._loads = None, 0

    @contextmanager
    def _opened(self, name: str) -> Iterator[Any]:
        try:
            with _lock:
                if self._document is None:
                    with open(ordinary_file(self.path), "rb"):  # PDFium would not say why it fails.
                        self._document = pdfium.PdfDocument(self.path)
                yield self._document
        except pdfium.PdfiumError as error:
            is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            cause = "encrypted; save a copy without its password" if is_locked else "a damaged PDF"
            raise ImageError(f"{name}: {cause}") from error
        except (OSError, ValueError) as error:
            raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error

    @contextmanager
    def _page(self, index: int) -> Iterator[Any]:
        with self._opened(self.path) as document:
            self._loads += 1
            with closing(document[index]) as page:
                yield page
            if self._loads >= self._loads_allowed:
                self._close()


def _full_size(page: Any) -> tuple[int, int]:
    width, height = page.get_size()
    scale = _scan_resolution(page, width * height) or DPI / 72
    scale = min(scale, math.sqrt(MAX_PIXELS / (width * height)))
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _scan_resolution(page: Any, page_area: float) -> float | None:
    """Pixels to a point. Scanners may store a page in strips, or its text above a coarser layer."""
    images, marks = [], 0
    for each in page.get_objects():
        if each.type == raw.FPDF_PAGEOBJ_IMAGE:
            images.append(_area_and_resolution(each))
        elif each.type != raw.FPDF_PAGEOBJ_FORM and not _is_invisible_text(each):
            marks += 1
            if marks > MAX_MARKS_ON_A_SCAN:
                return None
    if sum(area for area, _ in images) < SCAN_COVER * page_area:
        return None
    largest = max(area for area, _ in images)
    finest = max(resolution for area, resolution in images if area >= largest / 4)
    return None if marks and finest < LEAST_DPI / 72 else finest


def _area_and_resolution(image: Any) -> tuple[float, float]:
    matrix, form = image.get_matrix(), image.container
    while form is not None:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    width, height = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
    columns, rows = image.get_px_size()
    if columns * rows > MAX_PIXELS:
        raise ValueError(f"the limit is {MAX_PIXELS:,} pixels; scale its image down")
    return (width * height, max(columns / width, rows / height)) if width * height else (0, 0)


def _is_invisible_text(page_object: Any) -> bool:
    return bool(
        page_object.type == raw.FPDF_PAGEOBJ_TEXT
        and raw.FPDFTextObj_GetTextRenderMode(page_object) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    )
