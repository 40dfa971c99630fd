"""The lines of PAGE XML and ALTO as samples."""

from collections.abc import Iterator
from pathlib import Path

from crnn.data.formats.locate import ImageFinder
from crnn.data.formats.rows import NotLabelsError
from crnn.data.page_line import PageLine
from crnn.data.sample import NO_IMAGE, NO_LABEL, Sample, Skipped
from crnn.pages.marked import MarkedPage, OtherXmlError, read_marked


def read_page(path: str | Path, finder: ImageFinder | None = None) -> MarkedPage:
    """Raises CrnnError; for XML of another kind, its subclass NotLabelsError."""
    try:
        return read_marked(path, (finder or ImageFinder()).find)
    except OtherXmlError as error:
        raise NotLabelsError(str(error)) from error


def page_samples(page: MarkedPage) -> Iterator[Sample | Skipped]:
    for line in page.layout.lines:
        name, origin = f"{page.image_path}#{line.id}", f"{page.path}:{page.rows[line.id]}"
        if not page.frame:
            yield Skipped(name, NO_IMAGE, f"{page.path} needs {page.image_path}")
        elif line.text is None:
            yield Skipped(name, NO_LABEL, f"{origin} has no text")
        else:
            yield Sample(name, line.text, PageLine.of(page.image_path, line), origin)
