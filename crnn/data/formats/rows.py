"""What all label lists have in common: rows that name an image and give its text."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crnn.errors import CrnnError
from crnn.images import IMAGE_SUFFIXES, is_image_name

HEAD_ROWS = 200
"""A list's layout is judged from this many rows."""
_HEAD_COLUMNS = 30_000

IMAGE_SUFFIX = rf"(?i:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
_LINE_NAME = re.compile(rf"(?:{IMAGE_SUFFIX}|(?i:\.xml|\.pdf|\.l?mdb|\.parquet))#\S+$")

# Names of columns and JSON keys, the likeliest first, without case, spaces or underscores.
_IMAGE_FIELDS = (
    *("filename", "imgpath", "imagepath", "filepath", "imagefile", "imagefilename", "imagename"),
    *("imgname", "image", "img", "path", "file", "imageid", "id", "name"),
)
_TEXT_FIELDS = (
    *("text", "transcription", "transcript", "words", "label", "groundtruth", "gt", "labels"),
    *("word", "sentence", "identity", "caption"),
)


class Row(NamedTuple):
    place: int | str
    """A line number, or words that lead to the row."""
    name: str
    text: str | None


class NotLabelsError(CrnnError):
    """The file is something else, such as a licence. In a folder it is passed over."""


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, one at a time, for a list may have millions."""
    for number, match in enumerate(re.finditer(r"(.*)\n?", text), start=1):
        if match[1] and not match[1].isspace():
            yield number, match[1]


def head_lines(text: str) -> list[str]:
    return [line[:_HEAD_COLUMNS] for _, line in itertools.islice(numbered_lines(text), HEAD_ROWS)]


def most(votes: Sequence[object]) -> bool:
    """A layout is judged by most rows, so that a title or a damaged row does not decide it."""
    return 2 * sum(map(bool, votes)) > len(votes)


def names_a_line(cell: str) -> bool:
    """An image's name, or the id of a line in a page or a database."""
    return is_image_name(cell) or ("#" in cell and bool(_LINE_NAME.search(cell)))


def image_field(names: Iterable[str]) -> str | None:
    return _first_known(names, _IMAGE_FIELDS)


def text_field(names: Iterable[str]) -> str | None:
    return _first_known(names, _TEXT_FIELDS)


def _first_known(names: Iterable[str], known: tuple[str, ...]) -> str | None:
    spelled = {re.sub(r"[\s_-]", "", name).lower(): name for name in names}
    return next((spelled[field] for field in known if field in spelled), None)
