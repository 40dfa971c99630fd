"""Transcripts as rows of one stream: TSV, CSV or JSON Lines."""

import csv
import json
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from crnn.errors import ImageError
from crnn.files import tsv_field
from crnn.reading.inputs import Document, Outcome, Part
from crnn.reading.recognizer import NO_READING
from crnn.results import Transcript

Writer = Callable[[Document, list[Outcome]], None]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def tsv_writer(stream: TextIO) -> Writer:
    def write(document: Document, outcomes: list[Outcome]) -> None:
        for row in _rows(document, outcomes):
            stream.write("\t".join(map(tsv_field, row)) + "\n")

    return write


def csv_writer(stream: TextIO) -> Writer:
    # Quoted throughout, or a spreadsheet that splits at semicolons would find formulas inside.
    table = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
    table.writerow(("path", "text", "confidence"))

    def write(document: Document, outcomes: list[Outcome]) -> None:
        table.writerows(map(_as_text_cell, row) for row in _rows(document, outcomes))

    return write


def jsonl_writer(stream: TextIO) -> Writer:
    def write(document: Document, outcomes: list[Outcome]) -> None:
        for part, readings in _read_parts(document, outcomes):
            row: dict[str, Any] = {"path": document.path}
            if part.name:
                row |= {"line": part.name} if document.page else {"page": int(part.name)}
            row |= readings[0].to_json() | readings[0].positions.to_json()
            row["nbest"] = [each.to_json() for each in readings if each is not NO_READING]
            # A file name that is not UTF-8 can only be written with escapes.
            escaped = not document.path.isprintable()
            stream.write(json.dumps(row, ensure_ascii=escaped, separators=(",", ":")) + "\n")

    return write


def _read_parts(
    document: Document, outcomes: list[Outcome]
) -> Iterator[tuple[Part, list[Transcript]]]:
    for part, outcome in zip(document.parts, outcomes, strict=True):
        if not isinstance(outcome, ImageError):
            yield part, outcome or [NO_READING]


def _rows(document: Document, outcomes: list[Outcome]) -> Iterator[tuple[str, str, str]]:
    for part, readings in _read_parts(document, outcomes):
        for reading in readings:
            yield document.name(part), reading.text, f"{reading.confidence:.4f}"


def _as_text_cell(value: str) -> str:
    is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
    return "'" + value if is_formula else value
