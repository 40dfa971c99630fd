"""From the paths that a user gives to the samples in them."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from crnn.data.formats.context import ReadContext, Rows, format_option
from crnn.data.formats.folder import read_label_file, read_labels
from crnn.data.formats.lmdb import DATA_FILE
from crnn.data.formats.locate import files_in
from crnn.data.formats.pairs import (
    is_label_name,
    is_text_prediction,
    pair_up,
    read_names,
    read_pairs,
    unpaired,
)
from crnn.data.formats.spaced import MJSYNTH_NAME
from crnn.data.sample import BAD_IMAGE, BAD_LABEL, Sample, Skipped
from crnn.errors import CrnnError
from crnn.files import walk_files, why_unread
from crnn.images import is_image_name


class Database(NamedTuple):
    """An LMDB's data file, whose rows are not listed one by one."""

    path: str


Found = Sample | Skipped | Database


def discover(paths: list[str], context: ReadContext) -> Iterator[Found]:
    """The paths must be absolute, and exist."""

    def is_half_of_a_pair(path: str) -> bool:
        is_label = (is_label_name(path) or is_text_prediction(path)) and context.allows("pairs")
        return (is_label or is_image_name(path)) and os.path.isfile(path)

    for is_loose, group in itertools.groupby(paths, key=is_half_of_a_pair):
        if is_loose:
            yield from _loose_files(list(group), context)
        else:
            for path in group:
                yield from _folder(path, context) if os.path.isdir(path) else _file(path, context)


def _loose_files(paths: list[str], context: ReadContext) -> Rows:
    """Images or labels named one by one, as a shell's `*.png` gives them."""
    if context.format in ("names", "mjsynth"):
        yield from read_names(paths, mjsynth=context.format == "mjsynth")
        return
    folders, given = dict.fromkeys(map(os.path.dirname, paths)), set(paths)
    files = [path for folder in folders for path in files_in(folder)]
    files = [path for path in files if path in given or not is_text_prediction(path)]
    pairs = pair_up(list(filter(is_image_name, files)), files)
    pairs = {image: label for image, label in pairs.items() if {image, label} & given}
    yield from read_pairs(pairs, context.encoding)
    yield from map(unpaired, sorted(given - {*pairs, *pairs.values()}))


def _file(path: str, context: ReadContext) -> Iterator[Found]:
    if context.format == "lmdb" or path.lower().endswith((".mdb", ".lmdb")):
        return iter([Database(path)])
    if context.format in ("pairs", "names"):
        raise CrnnError(f"{path} is a file, and the format {context.format} reads folders")
    return read_label_file(path, context)


def _folder(folder: str, context: ReadContext) -> Iterator[Found]:
    if os.path.isfile(os.path.join(folder, DATA_FILE)) and context.allows("lmdb"):
        yield Database(os.path.join(folder, DATA_FILE))
        return
    images: list[str] = []
    others: list[str] = []
    for path in walk_files(folder):
        if path.endswith(os.sep):
            name = path.removesuffix(os.sep)
            yield Skipped(name, BAD_IMAGE if is_image_name(name) else BAD_LABEL, why_unread(path))
        else:
            (images if is_image_name(path) else others).append(path)
    databases = [at for at in others if at.endswith(os.sep + DATA_FILE) and context.allows("lmdb")]
    rows = read_labels(folder, images, others, context)
    if first := next(rows, None):
        yield from itertools.chain([first], rows)
        # A database among labelled files was most likely packed from them.
        context.notes.extend(f"{path} is not read; name it to add it" for path in databases)
    elif databases:
        yield from map(Database, databases)
    else:
        yield from _labelled_by_name(folder, images, context)


def _labelled_by_name(folder: str, images: list[str], context: ReadContext) -> Rows:
    if not images:
        raise CrnnError(f"{folder} holds no images")
    if context.format in ("names", "mjsynth"):
        return read_names(images, mjsynth=context.format == "mjsynth")
    matches = list(map(MJSYNTH_NAME.fullmatch, images))
    words = {match[1] for match in matches if match and re.search("[A-Za-z]", match[1])}
    # Names such as 1_line_7.png have MJSynth's form too, but one word throughout.
    if context.format == "auto" and all(matches) and len(words) > 1:
        context.notes.append(f"{folder}: the labels are taken from the images' names")
        return read_names(images, mjsynth=True)
    raise CrnnError(
        f"{folder} holds {len(images):,} images but no labels for them. Name the file that "
        f"lists them or, if the labels are the images' names, give {format_option('names')}"
        + "".join(f"\nnote: {note}" for note in context.notes)
    )
