"""Tables with a delimiter: raw TSV, and CSV as spreadsheets and EasyOCR write it."""

import contextlib
import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crnn.data.formats.rows import (
    IMAGE_SUFFIX,
    Row,
    head_lines,
    image_field,
    most,
    names_a_line,
    numbered_lines,
    text_field,
)
from crnn.errors import CrnnError
from crnn.files.rows import (
    PREDICTION_COLUMNS,
    QUOTED_CELL,
    is_plainly_quoted,
    without_formula_guard,
)
from crnn.images import is_image_name

_DELIMITERS = "\t,;|"
_NAME_END = rf"(?:{IMAGE_SUFFIX}(?:#[\w.#-]+)?|\.\w+#[\w.#-]+)"
_AFTER_NAME = re.compile(rf"""{_NAME_END}["']? *([{_DELIMITERS}])|{IMAGE_SUFFIX}"? +\S""")
_BEFORE_NAME = re.compile(rf'([{_DELIMITERS}])[^{_DELIMITERS}]+{IMAGE_SUFFIX}"?\s*$')
_NAMES_AN_IMAGE = re.compile(rf"{_NAME_END}\b")
_QUOTED_ROW = re.compile(rf"{QUOTED_CELL}(?:\t{QUOTED_CELL})+")
_TAB_CELL = re.compile(rf"{QUOTED_CELL}(?![^\t])|[^\t]+")
_CONFIDENCE = re.compile(r"[01]([.,]\d+)?")
_MAX_TITLE_ROWS = 20
_MAX_CELL_LINES = 100


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool
    padded: bool = False
    """A space follows each delimiter."""

    def cells(self, line: str) -> list[str]:
        """A line whose quotes make no sense as CSV was written without any quoting."""
        if '"' in line and (self.quoted or _QUOTED_ROW.fullmatch(line)):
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
    plain = _Dialect(delimiter, quoted)
    headers = [line for line in head[:_MAX_TITLE_ROWS] if _header_columns(line, plain)]
    seconds = [line.partition(delimiter)[2] for line in headers[:1] or head if delimiter in line]
    padded = delimiter != "\t" and most([cell.startswith(" ") for cell in seconds])
    dialect = _Dialect(delimiter, quoted, padded)
    columns = _columns(path, head, dialect)
    lines = _records(text, dialect)
    is_guarded = (
        delimiter != "\t" and tuple(dialect.cells(columns.header or "")) == PREDICTION_COLUMNS
    )
    if columns.header:
        lines = itertools.dropwhile(lambda numbered: numbered[1] != columns.header, lines)
    for number, line in lines:
        cells = dialect.cells(line)
        if line == columns.header or not any(map(str.strip, cells)):
            continue
        if is_guarded:
            cells = list(map(without_formula_guard, cells))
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
    """TSV is raw, unless its writer plainly quoted: an image's name, or every cell with a quote.

    A row that is quoted throughout speaks for itself, and says nothing about the others.
    """
    records = (line for _, line in _records("\n".join(head), _Dialect("\t", quoted=True)))
    lines = itertools.filterfalse(_QUOTED_ROW.fullmatch, records)
    cells = [cell for line in lines for cell in _TAB_CELL.findall(line) if '"' in cell]
    is_telling = any(
        is_plainly_quoted(cell) or "\t" in cell or is_image_name(cell[:-1]) for cell in cells
    )
    return is_telling and all(re.fullmatch(QUOTED_CELL, cell) for cell in cells)


def _records(text: str, dialect: _Dialect) -> Iterator[tuple[int, str]]:
    """Lines, joined where a quoted cell runs on. A stray quote never swallows the next image."""
    lines = numbered_lines(text)
    ahead: deque[tuple[int, str]] = deque()
    while first := (ahead.popleft() if ahead else next(lines, None)):
        start, record = first
        may_run_on = (dialect.quoted or record[0] == '"') and record.count('"') % 2
        if may_run_on and f'{dialect.delimiter}"' in record and _NAMES_AN_IMAGE.search(record):
            ahead.extend(itertools.islice(lines, _MAX_CELL_LINES - len(ahead)))
            last = start
            for number, line in [ahead.popleft() for _ in range(_lines_to_close(ahead))]:
                record += "\n" * (number - last) + line
                last = number
        yield start, record


def _lines_to_close(lines: Iterable[tuple[int, str]]) -> int:
    """How many of them belong to a cell that is open; none if it is never closed."""
    for count, (_, line) in enumerate(lines, start=1):
        if _NAMES_AN_IMAGE.search(line):
            break
        if line.count('"') % 2:
            return count
    return 0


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
    records = (line for _, line in _records("\n".join(head), dialect))
    table = [dialect.cells(line) for line in records if dialect.delimiter in line]
    images = Counter(at for row in table for at, cell in enumerate(row) if names_a_line(cell))
    image = images.most_common(1)[0][0] if images else 0
    table = [row for row in table if image < len(row) and names_a_line(row[image])] or table
    count = min(map(len, table), default=2)
    others = [at for at in range(count) if at != image and any(row[at] for row in table)]
    is_scored = others == [1, 2] and all(_CONFIDENCE.fullmatch(row[2]) for row in table)
    is_scored |= others == [2] and all(re.fullmatch(r"[01]\.\d{4}", row[2]) for row in table)
    if is_scored and dialect.delimiter == "\t":  # As `crnn predict` writes it.
        return _Columns(image, 1, count, text_is_last=False)
    if len(others) > 1:
        raise CrnnError(
            f"{path} has {count} columns and it is not clear which holds the labels; "
            "add a header row that names the columns `image` and `text`"
        )
    text = others[0] if others else int(image == 0)
    return _Columns(image, text, count, text_is_last=text > image)
