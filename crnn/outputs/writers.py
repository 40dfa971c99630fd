"""Sends pages to a table, or to files of the format that was asked for."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from crnn.errors import CrnnError
from crnn.files.kinds import Kind, TableKind, kind_of
from crnn.files.outputs import OutputError, Outputs
from crnn.files.table import Table
from crnn.outputs.tables import ROWS
from crnn.outputs.text import plain_text
from crnn.reading.page_reader import Page
from crnn.reading.sources import PageSource

FileFormat = Literal["txt", "xml", "page", "alto", "hocr", "pdf"]


class Writer(Protocol):
    def holds(self, source: PageSource) -> bool:
        """Whether a resumed job has written it already."""

    def write(self, pages: Iterable[Page]) -> Iterator[str]:
        """Yields why any file could not be written."""


@dataclass(frozen=True)
class TableWriter:
    kind: TableKind
    table: Table | None
    """None for standard output."""

    def holds(self, source: PageSource) -> bool:
        name = source.path if self.kind == "jsonl" and source.marked else source.name
        return bool(self.table and self.table.holds(name))

    def write(self, pages: Iterable[Page]) -> Iterator[str]:
        for page in pages:
            (self.table or sys.stdout).write(ROWS[self.kind](page))
        yield from ()


@dataclass(frozen=True)
class FileWriter:
    """Pages that follow each other and have the same place go into one file."""

    format: FileFormat
    place: Callable[[PageSource], Path | None]
    """None for standard output."""
    outputs: Outputs
    resume: bool = False

    def holds(self, source: PageSource) -> bool:
        path = self.place(source)
        return bool(self.resume and path and kind_of(path) == self._kind(source))

    def write(self, pages: Iterable[Page]) -> Iterator[str]:
        for path, group in itertools.groupby(pages, lambda page: self.place(page.source)):
            # With nothing read, an earlier output stays.
            passed = []
            for page in group:
                passed.append(page)
                if page.is_read:
                    try:
                        yield from self._write(path, page, itertools.chain(passed, group))  # noqa: B031
                    except CrnnError as error:
                        yield str(error)
                    break

    def _kind(self, source: PageSource) -> Kind:
        if self.format != "xml":
            return self.format
        return source.marked.kind if source.marked else "page"

    def _write(self, path: Path | None, first: Page, pages: Iterator[Page]) -> Iterator[str]:
        if self.format == "pdf":
            from crnn.outputs.pdf import write_pdf

            assert path
            with self.outputs.open(path, "pdf") as file:
                write_pdf(pages, file)
            return
        content = self._content(path, first, pages)
        if path:
            self.outputs.write(path, self._kind(first.source), content)
        else:
            sys.stdout.write(content.decode())
        if self.format == "xml":
            yield from _left_unfilled(first)

    def _content(self, path: Path | None, first: Page, pages: Iterator[Page]) -> bytes:
        if self.format == "txt":
            return plain_text(pages)
        from crnn.outputs.hocr import hocr
        from crnn.pages import alto, marked, page_xml

        source = first.source
        if self.format == "hocr":
            return hocr(
                (page.layout, _image_name(page.source, path), (page.source.number or 1) - 1)
                for page in pages
                if not page.fault
            )
        if self.format != "xml":
            image = _image_name(source, path) + (f"#{source.number}" if source.number else "")
            return (page_xml.write if self.format == "page" else alto.write)(first.layout, image)
        if not (source.marked and source.marked.layout.regions):
            raise OutputError(
                f"{source.path} has no lines in PAGE XML or ALTO to fill in; "
                "--format page or alto makes a new file"
            )
        return marked.filled_in(source.marked, first.layout)


def _left_unfilled(page: Page) -> Iterator[str]:
    from crnn.pages.markup import is_xml_text

    for line in page.layout.lines:
        if not is_xml_text(line.text or ""):
            yield f"{page.name(line)}: XML cannot hold {line.text!r}; the old text stays"


def _image_name(source: PageSource, output: Path | None) -> str:
    """The way from the output to the image."""
    image = source.image_path or source.path
    try:
        return Path(os.path.relpath(image, output.parent if output else None)).as_posix()
    except ValueError:  # On another drive.
        return os.path.abspath(image)
