"""Searchable PDF: the pages as they were, under invisible text."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import pikepdf

from crnn.errors import ImageError
from crnn.files.outputs import OutputError
from crnn.outputs.pdf.image_page import add_image_page
from crnn.outputs.pdf.text_layer import TextLayer
from crnn.reading.page_reader import Page

PART_BYTES = 32_000_000
"""Embedded images wait in memory, so they are moved to a temporary file after this many."""
PART_FILES = 50
"""PDFs that are joined stay open, so they too are moved."""


def write_pdf(pages: Iterable[Page], file: BinaryIO) -> None:
    """A single PDF keeps all that it has. Of several files, the pages are joined in order."""
    with ExitStack() as stack:
        parts = _Parts(stack)
        for pdf, group in itertools.groupby(pages, lambda page: page.source.pdf):
            if pdf:
                with _explained(pdf.path):
                    parts.add_pdf(_with_text(stack.enter_context(pikepdf.open(pdf.path)), group))
            else:
                parts.add_images(group)
        with _explained("an input"):
            _save(parts.joined(), file)


def _with_text(pdf: pikepdf.Pdf, pages: Iterable[Page]) -> pikepdf.Pdf:
    layer, targets = TextLayer(pdf), list(pdf.pages)
    for page in pages:
        source = page.source
        assert source.pdf
        assert source.number
        if len(targets) != source.count:
            raise OutputError(f"{source.path}: its list of pages is damaged; save it anew")
        taken = source.pdf.text_boxes(source.number - 1) if page.layout.regions else None
        if taken is not None:
            layer.add(targets[source.number - 1], page.layout, taken)
    layer.finish()
    return pdf


class _Parts:
    """The output so far. qpdf reads a page's data from its own file only when it saves."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._stored: list[pikepdf.Pdf] = []
        self._recent: list[pikepdf.Pdf] = []
        self._layer: TextLayer | None = None
        self._bytes = 0
        self._folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="crnn-"))

    def add_pdf(self, pdf: pikepdf.Pdf) -> None:
        self._end_images()
        self._recent.append(pdf)
        if len(self._recent) >= PART_FILES:
            self._store()

    def add_images(self, pages: Iterable[Page]) -> None:
        for page in pages:
            if not page.fault:
                self._add_image(page)

    def _add_image(self, page: Page) -> None:
        if not self._layer:
            self._recent.append(pikepdf.new())
            self._layer = TextLayer(self._recent[-1])
        source = page.source
        path, index = source.image_path or source.path, (source.number or 1) - 1
        target, size = add_image_page(self._recent[-1], path, index)
        self._layer.add(target, page.layout, [])
        target.rotate(page.layout.turn, relative=True)
        self._bytes += size
        if self._bytes >= PART_BYTES:
            self._store()

    def joined(self) -> pikepdf.Pdf:
        self._end_images()
        return _joined([*self._stored, *self._recent])

    def _end_images(self) -> None:
        if self._layer:
            self._layer.finish()
        self._layer = None

    def _store(self) -> None:
        self._end_images()
        path = os.path.join(self._folder, f"{len(self._stored)}.pdf")
        with open(path, "wb") as file:
            _save(_joined(self._recent), file)
        for pdf in self._recent:
            pdf.close()
        self._stored.append(self._stack.enter_context(pikepdf.open(path)))
        self._recent, self._bytes = [], 0


def _joined(pdfs: list[pikepdf.Pdf]) -> pikepdf.Pdf:
    if len(pdfs) == 1:
        return pdfs[0]
    whole = pikepdf.new()
    for pdf in pdfs:
        whole.pages.extend(pdf.pages)
    return whole


def _save(pdf: pikepdf.Pdf, file: BinaryIO) -> None:
    """Every stream stays as it is, and so do the restrictions of a file that has some."""
    pdf.save(
        file,
        compress_streams=False,
        fix_metadata_version=False,
        encryption=pdf.is_encrypted or None,
    )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (pikepdf.PdfError, pikepdf.PasswordError, ImageError) as error:
        raise OutputError(f"{name} is too damaged to be copied: {error}") from error
