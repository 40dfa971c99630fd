"""What the paths given to `predict` hold: images, TIFFs of several pages, and page XML."""

import heapq
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crnn.data.formats.locate import ImageFinder
from crnn.data.formats.rows import NotLabelsError
from crnn.data.pages import Page, read_page
from crnn.data.sample import ImageFile, ImageSource
from crnn.errors import CrnnError, ImageError
from crnn.files import walk_files
from crnn.images import is_image_name, page_count
from crnn.reading.recognizer import Recognizer
from crnn.results import Transcript

Outcome = list[Transcript] | ImageError
"""A line's readings, best first, or why it could not be read."""


class Part(NamedTuple):
    """One line to read."""

    image: ImageSource
    name: str = ""
    """A TIFF's page number or a line's id; empty when the file is the line."""


class Document(NamedTuple):
    path: str
    parts: Sequence[Part] = ()
    page: Page | None = None
    fault: CrnnError | None = None

    def name(self, part: Part) -> str:
        return f"{self.path}#{part.name}" if part.name else self.path


class Inputs:
    """Documents sorted by path. Folders are walked twice, so that no list of files is kept."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(set(paths))
        self._folders = [path for path in self.paths if os.path.isdir(path)]
        self._named = set(self.paths).difference(self._folders)
        self._finder = ImageFinder()
        self._page_images: set[str] = set()
        self._other_xml: set[str] = set()
        self.xml_count = 0
        count = 0
        for path in self._files():
            count += 1
            if _is_xml(path):
                self._survey(path)
        self._count = count - len(self._other_xml)
        if self._page_images:
            self._count = sum(1 for _ in self._wanted())
        if not self._count:
            raise CrnnError(f"{', '.join(self.paths[:3])}: no images, PAGE XML or ALTO to read")
        if not any(map(os.path.exists, self.paths)):
            raise CrnnError(f"{self.paths[0]} does not exist")

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Document]:
        for path in self._wanted():
            try:
                yield self._document(path)
            except CrnnError as error:
                yield Document(path, fault=error)

    def _files(self) -> Iterator[str]:
        walks = [filter(_may_hold_lines, walk_files(folder)) for folder in self._folders]
        merged = heapq.merge(sorted(self._named), *walks)
        return (path for path, _ in itertools.groupby(merged))

    def _survey(self, path: str) -> None:
        try:
            self._page_images.add(os.path.abspath(read_page(path, self._finder).image_path))
        except CrnnError as error:
            if isinstance(error, NotLabelsError) and path not in self._named:
                self._other_xml.add(path)
                return
        self.xml_count += 1

    def _wanted(self) -> Iterator[str]:
        """A page's image is read through its XML."""
        for path in self._files():
            is_page_image = self._page_images and os.path.abspath(path) in self._page_images
            if not is_page_image and path not in self._other_xml:
                yield path

    def _document(self, path: str) -> Document:
        if _is_xml(path):
            page = read_page(path, self._finder)
            if not os.path.isfile(page.image_path):
                raise CrnnError(f"{path}: its image, {page.image_path}, is missing")
            if not page.lines:
                raise CrnnError(f"{path} marks no text lines; segment the page first")
            return Document(path, [Part(line.image, line.id) for line in page.lines], page)
        if (pages := page_count(path)) > 1:
            return Document(path, [Part(ImageFile(path, n), str(n + 1)) for n in range(pages)])
        return Document(path, [Part(ImageFile(path))])


def read_documents(
    recognizer: Recognizer, documents: Iterable[Document]
) -> Iterator[tuple[Document, list[Outcome]]]:
    """Each document with an outcome for each of its parts. Batches span documents."""
    ahead, behind = itertools.tee(documents)
    outcomes = recognizer.readings(part.image for document in ahead for part in document.parts)
    for document in behind:
        yield document, list(itertools.islice(outcomes, len(document.parts)))


def _is_xml(path: str) -> bool:
    return path.lower().endswith(".xml")


def _may_hold_lines(path: str) -> bool:
    """A folder that cannot be listed is kept, so that it fails aloud."""
    return is_image_name(path) or _is_xml(path) or path.endswith(os.sep)
