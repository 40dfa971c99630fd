"""A row for each line: TSV, CSV or JSON Lines."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from crnn.files import tsv_field
from crnn.files.kinds import TableKind
from crnn.files.rows import csv_row, tsv_row
from crnn.pages.layout import TextLine, pixel_box
from crnn.reading.page_reader import NO_READING, Page
from crnn.reading.recognizer import best


def _tsv(page: Page) -> str:
    return "".join(tsv_row(map(tsv_field, cells)) for cells in _cells(page))


def _csv(page: Page) -> str:
    return "".join(map(csv_row, _cells(page)))


def _jsonl(page: Page) -> str:
    # A file name that is not UTF-8 can only be written with escapes.
    escaped = not page.source.path.isprintable()
    return "".join(
        json.dumps(_fields(page, line), ensure_ascii=escaped, separators=(",", ":")) + "\n"
        for line in _read_lines(page)
    )


ROWS: dict[TableKind, Callable[[Page], str]] = {"tsv": _tsv, "csv": _csv, "jsonl": _jsonl}


def _read_lines(page: Page) -> Iterator[TextLine]:
    return (line for line in page.layout.lines if line.confidence is not None)


def _cells(page: Page) -> Iterator[tuple[str, str, str]]:
    for line in _read_lines(page):
        for reading in line.readings or [NO_READING]:
            yield page.name(line), reading.text, f"{reading.confidence:.4f}"


def _fields(page: Page, line: TextLine) -> dict[str, Any]:
    size, reading = page.layout.size, best(line.readings)
    row: dict[str, Any] = {"path": page.source.path}
    if page.source.number:
        row["page"] = page.source.number
    if not page.is_line:
        row["line"] = line.id
    row["box"] = pixel_box(line.outline, size)
    row |= reading.to_json() | reading.positions.to_json()
    for fields, word in zip(row["words"], line.words, strict=True):
        fields["box"] = pixel_box(word.outline, size)
    if line.id in page.doubtful:
        row["doubtful"] = True
    row["nbest"] = [each.to_json() for each in line.readings if each is not NO_READING]
    return row
