"""From the paths that a user gives to the samples in them."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from crnn.data.formats import format_option
from crnn.data.formats.lists import LIST_FORMATS, LIST_SUFFIXES, read_list
from crnn.data.formats.lmdb import DATA_FILE
from crnn.data.formats.locate import ImageFinder
from crnn.data.formats.pairs import is_label_name, pair_up, read_names, read_pairs
from crnn.data.formats.rows import NotLabelsError
from crnn.data.formats.spaced import MJSYNTH_NAME
from crnn.data.pages import page_samples, read_page
from crnn.data.sample import BAD_LABEL, NO_IMAGE, NO_LABEL, ImageSource, Sample, Skipped
from crnn.errors import CrnnError
from crnn.files import walk_files
from crnn.images import is_image_name

Rows = Iterator[Sample | Skipped]
_PROSE = re.compile(r"(readme|licen[cs]e|notes?|copying)\b", re.IGNORECASE)


class Database(NamedTuple):
    """An LMDB's data file, whose rows are not listed one by one."""

    path: str


class Discovery:
    """Reads absolute paths, and keeps notes on the choices that it made for the user."""

    def __init__(self, format: str, encoding: str) -> None:
        self.notes: list[str] = []
        self._format, self._encoding = format, encoding
        self._finder = ImageFinder()

    def read(self, paths: list[str]) -> Iterator[Sample | Skipped | Database]:
        for is_loose, group in itertools.groupby(paths, key=self._is_half_of_a_pair):
            if is_loose:
                yield from self._loose_files(list(group))
            else:
                for path in group:
                    yield from self._folder(path) if os.path.isdir(path) else self._file(path)

    def _allows(self, *formats: str) -> bool:
        return self._format in ("auto", *formats)

    def _is_half_of_a_pair(self, path: str) -> bool:
        is_label = is_label_name(path) and self._allows("pairs")
        return (is_label or is_image_name(path)) and os.path.isfile(path)

    def _loose_files(self, paths: list[str]) -> Rows:
        """Images or labels named one by one, as a shell's `*.png` gives them."""
        if self._format in ("names", "mjsynth"):
            yield from read_names(paths, mjsynth=self._format == "mjsynth")
            return
        folders, given = dict.fromkeys(map(os.path.dirname, paths)), set(paths)
        files = [os.path.join(at, name) for at in folders for name in sorted(os.listdir(at))]
        pairs = pair_up(list(filter(is_image_name, files)), files)
        pairs = {image: label for image, label in pairs.items() if {image, label} & given}
        yield from read_pairs(pairs, self._encoding)
        yield from map(_unpaired, sorted(given - {*pairs, *pairs.values()}))

    def _file(self, path: str) -> Iterator[Sample | Skipped | Database]:
        if self._format == "lmdb" or path.lower().endswith((".mdb", ".lmdb")):
            return iter([Database(path)])
        if self._format in ("pairs", "names"):
            raise CrnnError(f"{path} is a file, and the format {self._format} reads folders")
        return self._label_file(path)

    def _label_file(self, path: str) -> Rows:
        if self._format in ("page", "alto") or path.lower().endswith(".xml"):
            return page_samples(read_page(path, self._finder))
        return read_list(path, self._format, self._encoding, self._finder)

    def _folder(self, folder: str) -> Iterator[Sample | Skipped | Database]:
        if os.path.isfile(os.path.join(folder, DATA_FILE)) and self._allows("lmdb"):
            yield Database(os.path.join(folder, DATA_FILE))
            return
        images, others = [], []
        for path in walk_files(folder):
            if path.endswith(os.sep):
                yield Skipped(path, BAD_LABEL, "the folder cannot be listed")
            else:
                (images if is_image_name(path) else others).append(path)
        databases = [path for path in others if os.path.basename(path) == DATA_FILE]
        databases = databases if self._allows("lmdb") else []
        rows = self._labelled(folder, images, others)
        if first := next(rows, None):
            yield from itertools.chain([first], rows)
            self.notes += [f"{path} is not read; name it to add it" for path in databases]
        elif databases:
            yield from map(Database, databases)
        else:
            yield from self._named(folder, images)

    def _labelled(self, folder: str, images: list[str], others: list[str]) -> Rows:
        """Every label in the folder. Nothing, if it has none."""
        pairs = pair_up(images, others) if self._allows("pairs") else {}
        paired = set(pairs.values())
        # Where labels are plain .txt files, a stray one has lost its image.
        plain = {os.path.dirname(label) for label in paired if not is_label_name(label)}
        sources: dict[str, Rows] = {"": read_pairs(pairs, self._encoding)} if pairs else {}
        strays, faults = [], {}
        for path in itertools.filterfalse(paired.__contains__, others):
            if is_label_name(path) and self._allows("pairs"):
                strays.append(path)
            elif self._may_hold_labels(path):
                try:
                    sources[path] = self._label_file(path)
                except NotLabelsError:
                    place, name = os.path.split(path)
                    if place in plain and name.lower().endswith(".txt") and not _PROSE.match(name):
                        strays.append(path)
                except CrnnError as error:
                    faults[path] = error
        if faults and not sources:
            raise next(iter(faults.values()))
        lists = [os.path.relpath(path, folder) for path in sources if _is_list(path)]
        if lists and len(sources) > 1:
            self.notes.append(f"{folder}: read {', '.join(lists)}; name one to read it alone")
        used: set[str] = set()
        for row in _merged(list(sources.values())) if lists else itertools.chain(*sources.values()):
            if pairs:
                used.add(row.id.rpartition("#")[0] or row.id)
            yield row
        yield from (Skipped(path, BAD_LABEL, str(error)) for path, error in faults.items())
        unlabelled = [image for image in images if image not in pairs and image not in used]
        yield from map(_unpaired, strays + unlabelled if pairs else strays)

    def _may_hold_labels(self, path: str) -> bool:
        if path.lower().endswith(".xml"):
            return self._allows("page", "alto")
        return _is_list(path) and self._allows(*LIST_FORMATS)

    def _named(self, folder: str, images: list[str]) -> Rows:
        is_mjsynth = images and all(map(MJSYNTH_NAME.fullmatch, images))
        has_words = is_mjsynth and any(re.search(r"\d_[A-Za-z]+_\d+\.\w+$", i) for i in images)
        if self._format in ("names", "mjsynth") or (self._format == "auto" and has_words):
            self.notes.append(f"{folder}: the labels are taken from the images' names")
            return read_names(images, mjsynth=self._format != "names")
        if not images:
            raise CrnnError(f"{folder} holds no images")
        raise CrnnError(
            f"{folder} holds {len(images):,} images but no labels for them. Name the file that "
            f"lists them or, if the labels are the images' names, give {format_option('names')}"
        )


def _is_list(path: str) -> bool:
    return path.lower().endswith(LIST_SUFFIXES)


def _unpaired(path: str) -> Skipped:
    if is_image_name(path):
        return Skipped(path, NO_LABEL, "there is no .gt.txt or .txt file beside it")
    return Skipped(path, NO_IMAGE, "there is no image beside it")


def _merged(sources: list[Rows]) -> Rows:
    """Folders often hold the same labels in several forms. They count once, and must agree."""
    if len(sources) == 1:
        yield from sources[0]
        return
    earlier: dict[ImageSource, Sample] = {}
    for source in sources:
        own = {}
        for row in source:
            if isinstance(row, Skipped):
                yield row
            elif (twin := earlier.get(row.image)) is None:
                own[row.image] = row
                yield row
            elif twin.text.split() != row.text.split():
                raise CrnnError(
                    f"{twin.origin} and {row.origin} give {row.id} different labels; name the "
                    f"list to read or, for the files beside the images, {format_option('pairs')}"
                )
        earlier |= own
