"""Tables with a delimiter: raw TSV, and CSV as spreadsheets and EasyOCR write it."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from crnn.data.formats.rows import (
    IMAGE_SUFFIX,
    Row,
    head_lines,
    image_field,
    most,
    numbered_lines,
    text_field,
)
from crnn.errors import CrnnError
from crnn.images import is_image_name

_DELIMITERS = "\t,;|"
_AFTER_NAME = re.compile(rf"""{IMAGE_SUFFIX}["']? *([{_DELIMITERS}])|{IMAGE_SUFFIX}"? +\S""")
_BEFORE_NAME = re.compile(rf'([{_DELIMITERS}])[^{_DELIMITERS}]+{IMAGE_SUFFIX}"?\s*$')
_NAMES_AN_IMAGE = re.compile(rf"{IMAGE_SUFFIX}\b")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_CONFIDENCE = re.compile(r"[01]([.,]\d+)?")
_MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool
    padded: bool = False
    """A space follows each delimiter."""

    def cells(self, line: str) -> list[str]:
        """A line whose quotes make no sense as CSV was written without any quoting."""
        if self.quoted and '"' in line:
            with contextlib.suppress(csv.Error):
                return self._unquoted(line)
        return self.raw_cells(line)

    def raw_cells(self, line: str) -> list[str]:
        cells = line.split(self.delimiter)
        return [cell.removeprefix(" ") for cell in cells] if self.padded else cells

    def _unquoted(self, line: str) -> list[str]:
        delimiter, padded = self.delimiter, self.padded
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=padded, strict=True))


@dataclass(frozen=True)
class _Columns:
    image: int
    text: int
    count: int
    text_is_last: bool
    header: str | None = None


def find_delimiter(lines: list[str]) -> str | None:
    """The one in the header, or else the one beside most image names. None for spaces."""
    for line, delimiter in itertools.product(lines[:_MAX_TITLE_ROWS], _DELIMITERS):
        if _header_columns(line, _Dialect(delimiter, quoted=True)):
            return delimiter
    beside = (_AFTER_NAME.search(line) or _BEFORE_NAME.search(line) for line in lines)
    votes = Counter(match[1] for match in beside if match)
    if votes:
        return votes.most_common(1)[0][0]
    return "\t" if most(["\t" in line for line in lines]) else None


def delimited_rows(path: str, text: str, delimiter: str, *, is_csv: bool) -> Iterator[Row]:
    head = head_lines(text)
    quoted = is_csv or delimiter != "\t" or _tabs_with_quoting(head)
    seconds = [line.partition(delimiter)[2] for line in head if delimiter in line]
    padded = delimiter != "\t" and most([cell.startswith(" ") for cell in seconds])
    dialect = _Dialect(delimiter, quoted, padded)
    columns = _columns(path, head, dialect)
    lines = _records(text, dialect)
    if columns.header:
        lines = itertools.dropwhile(lambda numbered: numbered[1] != columns.header, lines)
    for number, line in lines:
        cells = dialect.cells(line)
        if line == columns.header or not any(map(str.strip, cells)):
            continue
        name = cells[columns.image].strip() if columns.image < len(cells) else line
        surplus = len(cells) - columns.count
        if columns.text >= len(cells) or (surplus > 0 and not columns.text_is_last):
            yield Row(number, name, None)
        elif surplus > 0:
            # The label has delimiters and was not quoted, as in EasyOCR's files.
            cells = dialect.raw_cells(line)
            end = len(cells) - (columns.count - columns.text - 1)
            yield Row(number, name, delimiter.join(cells[columns.text : end]).rstrip("\t"))
        else:
            yield Row(number, name, cells[columns.text])


def _tabs_with_quoting(head: list[str]) -> bool:
    """TSV is raw, unless its writer plainly quoted: an image's name, or every cell with a quote."""
    records = _records("\n".join(head), _Dialect("\t", quoted=True))
    cells = [cell for _, line in records for cell in line.split("\t") if '"' in cell]
    is_telling = any('""' in cell[1:-1] or is_image_name(cell[:-1]) for cell in cells)
    return is_telling and all(map(_QUOTED_CELL.fullmatch, cells))


def _records(text: str, dialect: _Dialect) -> Iterator[tuple[int, str]]:
    """Lines, joined where a quoted cell runs on. A stray quote never swallows the next image."""
    start, record = 0, ""
    for number, line in numbered_lines(text):
        is_open = dialect.quoted and record.count('"') % 2 and f'{dialect.delimiter}"' in record
        if is_open and _NAMES_AN_IMAGE.search(record) and not _NAMES_AN_IMAGE.search(line):
            record += "\n" + line
            continue
        if record:
            yield start, record
        start, record = number, line
    if record:
        yield start, record


def _header_columns(line: str, dialect: _Dialect) -> _Columns | None:
    cells = dialect.cells(line)
    image, text = image_field(cells), text_field(cells)
    if image is None or text is None or _NAMES_AN_IMAGE.search(line):
        return None
    is_last = not any(cells[cells.index(text) + 1 :])
    return _Columns(cells.index(image), cells.index(text), len(cells), is_last, line)


def _columns(path: str, head: list[str], dialect: _Dialect) -> _Columns:
    for line in head[:_MAX_TITLE_ROWS]:
        if columns := _header_columns(line, dialect):
            return columns
    table = [dialect.cells(line) for line in head if dialect.delimiter in line]
    images = Counter(at for row in table for at, cell in enumerate(row) if is_image_name(cell))
    image = images.most_common(1)[0][0] if images else 0
    table = [row for row in table if image < len(row) and is_image_name(row[image])] or table
    count = min(map(len, table), default=2)
    others = [at for at in range(count) if at != image and any(row[at] for row in table)]
    is_scored = others == [1, 2] and all(_CONFIDENCE.fullmatch(row[2]) for row in table)
    if is_scored and dialect.delimiter == "\t":  # As `crnn predict` writes it.
        return _Columns(image, 1, count, text_is_last=False)
    if len(others) > 1:
        raise CrnnError(
            f"{path} has {count} columns and it is not clear which holds the labels; "
            "add a header row that names the columns `image` and `text`"
        )
    text = others[0] if others else int(image == 0)
    return _Columns(image, text, count, text_is_last=text > image)
