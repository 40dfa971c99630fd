"""One image to read, wherever it is: a file, a page of a TIFF or PDF, or a caller's object."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PIL import Image

from crnn.errors import CrnnError, ImageError
from crnn.files import why_unread
from crnn.images import Decoded, encoded_content, open_image, open_reduced, page_count

if TYPE_CHECKING:
    from crnn.pages.marked import MarkedPage
    from crnn.reading.pdf import PdfFile

Open = Callable[[int | None, bool], Decoded]
"""Takes the long side that is enough, if any is, and whether grey is. Raises ImageError."""


@dataclass(frozen=True, slots=True)
class PageSource:
    path: str
    """The file that was given or found."""
    open: Open
    number: int | None = None
    """From 1, in a PDF or in a TIFF of several pages."""
    count: int = 1
    """The pages of its file."""
    image_path: str | None = None
    """For XML, the image that it is about."""
    marked: "MarkedPage | None" = None
    pdf: "PdfFile | None" = None
    fault: str | None = None
    """Why its file cannot be opened at all."""
    has_text: bool = False
    """A PDF's page that is searchable already, and is therefore not read."""

    @property
    def name(self) -> str:
        return f"{self.path}#{self.number}" if self.number else self.image_path or self.path


def is_pdf_name(path: str) -> bool:
    return path.lower().endswith(".pdf")


def file_sources(path: str) -> Iterator[PageSource]:
    """Each page of an image or a PDF. A file that cannot be opened is one source, which fails."""
    try:
        if path.endswith(os.sep):
            raise ImageError(f"{path.rstrip(os.sep)}: {why_unread(path)}")
        if is_pdf_name(path):
            from crnn.reading.pdf import PdfFile

            pdf = PdfFile(path)
            for page in range(pdf.page_count):
                yield PageSource(path, partial(pdf.render, page), page + 1, pdf.page_count, pdf=pdf)
        else:
            count = page_count(path)
            for page in range(count):
                number = page + 1 if count > 1 else None
                yield PageSource(path, partial(open_reduced, path, page), number, count)
    except ImageError as error:
        yield failing_source(path, error)


def with_text_noted(source: PageSource) -> PageSource:
    with suppress(ImageError):  # It is reported when the page is read.
        if source.pdf and source.number and source.pdf.text_boxes(source.number - 1) is None:
            return replace(source, has_text=True)
    return source


def failing_source(path: str, error: CrnnError) -> PageSource:
    def fail(long_side: int | None, grey: bool) -> Decoded:
        raise ImageError(str(error))

    return PageSource(path, fail, fault=str(error))


def whole_source(open_whole: Callable[[], Image.Image]) -> PageSource:
    def decode(long_side: int | None, grey: bool) -> Decoded:
        image = open_whole()
        return Decoded(image, image.size)

    return PageSource("", decode)


def is_one_image(given: object) -> bool:
    is_one_array = getattr(given, "ndim", None) in (2, 3)
    is_file = isinstance(given, str | bytes | os.PathLike) or hasattr(given, "read")
    return is_one_array or is_file or isinstance(given, Image.Image)


def given_source(given: Any) -> PageSource:
    """From a path, an encoded image or its open file, a PIL image, an array or a tensor.

    What an iterator may change for its next item, such as the frame of a TIFF, is copied now.
    """
    try:
        if isinstance(given, str | os.PathLike):
            return _only_page(next(file_sources(os.fspath(given))))
        given = encoded_content(given) if hasattr(given, "read") else given
        if isinstance(given, bytes):
            count = page_count(given)
            return _only_page(
                PageSource("the given TIFF", partial(open_reduced, given, 0), 1, count)
            )
        if isinstance(given, Image.Image) and not getattr(given, "is_animated", False):
            given.load()  # Two threads must not decode it at once.
            return whole_source(partial(open_image, given))
        image = open_image(given).copy()
    except (ImageError, OSError) as error:
        return failing_source("", ImageError(str(error)))
    return whole_source(lambda: image)


def _only_page(source: PageSource) -> PageSource:
    if source.count > 1:
        raise ImageError(f"{source.path} has {source.count} pages; use read_pages for it")
    return source
