"""The files that some paths hold: images, TIFFs and PDFs of several pages, and page XML."""

import heapq
import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from crnn.data.formats.locate import ImageFinder
from crnn.errors import CrnnError
from crnn.files import walk_files
from crnn.files.kinds import is_predicted_text, is_prediction
from crnn.images import is_image_name, open_reduced
from crnn.reading.sources import PageSource, failing_source, file_sources, is_pdf_name

DRAWING_SUFFIX = ".lines.png"


class Inputs:
    """Files sorted by path. Folders are walked twice, so that no list of their images is kept.

    An image whose lines are marked in XML is read through that, unless `use_xml` is off.
    """

    def __init__(self, paths: Iterable[str | os.PathLike[str]], *, use_xml: bool = True) -> None:
        self.paths = sorted({os.fspath(path) for path in paths})
        self.passed_over: Counter[str] = Counter()
        """By suffix, the files in folders that hold nothing to read. Labels are not counted."""
        self._use_xml = use_xml
        self._folders = [path for path in self.paths if os.path.isdir(path)]
        self._named = set(self.paths).difference(self._folders)
        self._finder = ImageFinder()
        self._documents: set[str] = set()
        self._page_images: set[str] = set()
        self._count = self._survey()
        self.xml_count = sum(map(_is_xml, self._documents))
        if not self._count:
            raise CrnnError(f"{', '.join(self.paths[:3])}: no images, PDFs or page XML to read")
        if not any(map(os.path.exists, self.paths)):
            raise CrnnError(f"{self.paths[0]} does not exist")

    def __len__(self) -> int:
        return self._count

    def files(self) -> Iterator[str]:
        for path in self._walk():
            is_page_image = self._page_images and os.path.abspath(path) in self._page_images
            if path in self._documents or (self._is_image(path) and not is_page_image):
                yield path

    def sources(self) -> Iterator[PageSource]:
        for path in self.files():
            yield from [self._xml_source(path)] if _is_xml(path) else file_sources(path)

    def _walk(self) -> Iterator[str]:
        merged = heapq.merge(sorted(self._named), *map(walk_files, self._folders))
        return (path for path, _ in itertools.groupby(merged))

    def _is_image(self, path: str) -> bool:
        """A folder that cannot be listed counts as one, so that it fails aloud."""
        if path in self._named:
            return not (_is_xml(path) or is_pdf_name(path))
        if path.endswith(DRAWING_SUFFIX) and is_prediction(path):
            return False
        return is_image_name(path) or path.endswith(os.sep)

    def _survey(self) -> int:
        images, own_outputs = 0, []
        for path in self._walk():
            if self._is_image(path):
                images += 1
            elif not (_is_xml(path) or is_pdf_name(path)):
                self._pass_over(path)
            elif path not in self._named and is_prediction(path):
                own_outputs.append(path)
            else:
                self._add_document(path)
        # Beside their sources, earlier results would be read a second time.
        for path in own_outputs:
            self._pass_over(path)
        if not images and not self._documents:
            self.passed_over -= Counter(map(_suffix, own_outputs))
            for path in own_outputs:
                self._add_document(path)
        return sum(1 for _ in self.files()) if self._page_images else images + len(self._documents)

    def _add_document(self, path: str) -> None:
        if _is_xml(path):
            from crnn.pages.marked import OtherXmlError, marked_image

            try:
                self._page_images.add(os.path.abspath(marked_image(path, self._finder.find)))
            except CrnnError as error:
                if isinstance(error, OtherXmlError) and path not in self._named:
                    self._pass_over(path)
                    return
        self._documents.add(path)

    def _pass_over(self, path: str) -> None:
        if not path.lower().endswith((".gt.txt", DRAWING_SUFFIX)) and not _is_own_text(path):
            self.passed_over[_suffix(path)] += 1

    def _xml_source(self, path: str) -> PageSource:
        from crnn.pages.marked import marked_image, read_marked

        try:
            marked = read_marked(path, self._finder.find) if self._use_xml else None
            found = marked.image_path if marked else marked_image(path, self._finder.find)
            if not os.path.isfile(found):
                raise CrnnError(f"{path}: its image, {found}, is missing")
        except CrnnError as error:
            return failing_source(path, error)
        image = _as_reached_from(path, found)
        opener = partial(open_reduced, image, 0)
        if not marked:
            return PageSource(image, opener)
        return PageSource(path, opener, image_path=image, marked=marked)


def _as_reached_from(xml: str, image: str) -> str:
    """The image's path, spelled as a walk of the same folders would."""
    folder = os.path.dirname(xml)
    try:
        step = os.path.relpath(image, folder or os.curdir)
    except ValueError:  # On another drive.
        return image
    path = os.path.join(folder, step)
    return os.path.normpath(path) if step.startswith(os.pardir) else path


def _is_xml(path: str) -> bool:
    return path.lower().endswith(".xml")


def _is_own_text(path: str) -> bool:
    return path.endswith(".txt") and os.path.isfile(path) and is_predicted_text(path)


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower() or "without a suffix"
