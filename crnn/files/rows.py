"""Rows of TSV and CSV that the datasets' reader gives back as the same strings."""

import json
import re
from collections.abc import Iterable

from crnn.files import tsv_field

PREDICTION_COLUMNS = ("path", "text", "confidence")
QUOTED_CELL = r'"(?:[^"]|"")*+"'

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@＝＋－＠])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BREAKS_A_ROW = re.compile(r"[\t\r\n]")


def tsv_row(cells: Iterable[str]) -> str:
    """Raw where that is exact. Otherwise every cell is quoted as in CSV, the first one too,
    which is how the reader tells such a row from a label that has quotes of its own."""
    name, *rest = cells
    row = [tsv_field(name), *rest]
    if name.startswith('"') or any(map(_needs_quotes, rest)):
        row = list(map(_quoted, row))
    return "\t".join(row) + "\n"


def csv_row(cells: Iterable[str]) -> str:
    """Quoted throughout, or a spreadsheet that splits at semicolons would find formulas inside."""
    return ",".join(_quoted("'" + cell if _FORMULA.match(cell) else cell) for cell in cells) + "\n"


def json_text(value: object, indent: int | None = None) -> str:
    """Readable JSON. Only a file name that is not UTF-8 needs escapes."""
    text = json.dumps(
        value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":")
    )
    return text.encode(errors="backslashreplace").decode()


def is_text(text: str) -> bool:
    """False for a lone surrogate: a byte that could not be decoded, or half of an escaped pair."""
    return text.isascii() or not _SURROGATE.search(text)


def without_formula_guard(cell: str) -> str:
    """Takes off the apostrophe that `csv_row` put on."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def unspelled(value: str) -> str:
    """What `tsv_field` may have been given. It leaves backslashes alone, so this is a guess."""
    return value.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")


def is_plainly_quoted(cell: str) -> bool:
    """Quoted as a spreadsheet would, with doubled quotes inside. Prose does not look so."""
    return '""' in cell[1:-1] and bool(re.fullmatch(QUOTED_CELL, cell))


def _needs_quotes(cell: str) -> bool:
    return bool(_BREAKS_A_ROW.search(cell)) or is_plainly_quoted(cell)


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
