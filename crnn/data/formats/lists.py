"""A file that lists images with their labels: which kind it is, and its samples."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator

from crnn.alphabet import SPACE_TOKENS
from crnn.data.formats import spaced
from crnn.data.formats.context import ReadContext, Rows, format_option
from crnn.data.formats.delimited import delimited_rows, find_delimiter
from crnn.data.formats.json_lists import json_rows
from crnn.data.formats.locate import Locator
from crnn.data.formats.rows import HEAD_ROWS, NotLabelsError, Row, head_lines, most
from crnn.data.sample import NO_IMAGE, NO_LABEL, ImageFile, Sample, Skipped
from crnn.errors import CrnnError
from crnn.files import read_text
from crnn.files.rows import is_text
from crnn.images import is_image_name

LIST_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".jsonl", ".lst", ".list")

_SPACED_READERS = {
    "list": spaced.plain_rows,
    "pylaia": spaced.pylaia_rows,
    "mjsynth": spaced.mjsynth_rows,
    "iam": spaced.iam_rows,
    "icdar": spaced.icdar_rows,
}
LIST_FORMATS = ("tsv", "csv", "json", "jsonl", *_SPACED_READERS)
_SPELLED_OUT = re.compile(r"(\S|<\w+>)( (\S|<\w+>))* ?")
_FILE_NAME = re.compile(r"\S+\.[A-Za-z]{2,4}")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_BOXES = re.compile(r'\[\{"(transcription|points)"')


def read_list(path: str, context: ReadContext) -> Rows:
    """Raises at once if the file is not a list; its rows are then read as they are asked for."""
    text = _read(path, context.encoding)
    format = _recognise(path, text) if context.format == "auto" else context.format
    rows = _rows(path, text, format)
    head = list(itertools.islice(rows, HEAD_ROWS))
    if any(row.text and _BOXES.match(row.text) for row in head):
        raise NotLabelsError(f"{path} holds boxes for text detection; export the cropped lines")
    body = list(itertools.dropwhile(lambda row: not is_image_name(row.name), head))
    has_suffixes = most([is_image_name(row.name) for row in body])
    judged = body if has_suffixes else head
    if not any(row.text for row in judged):
        read_text(path, context.encoding)  # The wrong encoding would be the better explanation.
        raise NotLabelsError(f"{path} has no rows with an image's name and a label")
    locate = context.finder.locator(path, [row.name for row in judged if row.name])
    if not has_suffixes and not any(locate(row.name) for row in head):
        raise NotLabelsError(f"{path} names no image that is in or below its folder")
    if not is_text(text):
        _check_bytes(path, context.encoding, _rows(path, text, format), locate)
    if has_suffixes and not format.startswith("json"):
        above = head[: len(head) - len(body)]  # Titles, or a header with unknown names.
        head = [row for row in above if locate(row.name) or _FILE_NAME.fullmatch(row.name)] + body
    return _samples(path, itertools.chain(head, rows), locate)


def read_table(path: str) -> list[Row]:
    """The rows of a UTF-8 list in TSV, CSV or JSON, whose names need not be those of files."""
    text = _read(path, None)
    format = _json_format(path, text)
    if not format:
        is_csv = find_delimiter(head_lines(text)) not in (None, "\t")
        format = "csv" if is_csv or path.lower().endswith(".csv") else "tsv"
    rows = list(_rows(path, text, format))
    _check_bytes(path, None, rows, lambda name: name)
    return rows


def lists_in_format(paths: list[str], context: ReadContext) -> list[str]:
    """The files that look like the format that was asked for; all, if none does."""

    def is_wanted(path: str) -> bool:
        try:
            return _recognise(path, read_text(path, context.encoding)) == context.format
        except CrnnError:
            return True

    return paths if context.format == "auto" else list(filter(is_wanted, paths)) or paths


def _read(path: str, encoding: str | None) -> str:
    """A file's name is given as its bytes, which need not be text. See `_check_bytes`."""
    return read_text(path, encoding, errors="surrogateescape")


def _check_bytes(path: str, encoding: str | None, rows: Iterable[Row], locate: Locator) -> None:
    for _, name, label in rows:
        if not is_text(label or "") or not (is_text(name) or locate(name)):
            read_text(path, encoding)  # Raises, with the line and the remedy.


def _samples(path: str, rows: Iterator[Row], locate: Locator) -> Rows:
    for place, name, label in rows:
        origin = f"{path}:{place}"
        image = locate(name)
        if image and label is not None:
            yield Sample(image, label, ImageFile(image), origin)
        elif image:
            yield Skipped(image, NO_LABEL, f"{origin} has no label, or is malformed")
        elif not name:
            yield Skipped(origin, NO_IMAGE, f"{origin} names no image")
        elif is_image_name(name) or not name.startswith("#"):
            yield Skipped(name, NO_IMAGE, f"{origin} names an image that was not found")


def _rows(path: str, text: str, format: str) -> Iterator[Row]:
    if format in _SPACED_READERS:
        return _SPACED_READERS[format](text)
    if format in ("json", "jsonl"):
        return json_rows(path, text)
    delimiter = "\t" if format == "tsv" else find_delimiter(head_lines(text)) or ","
    return delimited_rows(path, text, delimiter, is_csv=format == "csv")


def _json_format(path: str, text: str) -> str | None:
    if path.lower().endswith(".jsonl"):
        return "jsonl"
    return "json" if path.lower().endswith(".json") or _JSON_START.match(text) else None


def _recognise(path: str, text: str) -> str:
    if format := _json_format(path, text):
        return format
    suffix = os.path.splitext(path)[1].lower()
    lines = [line for line in head_lines(text) if not line.startswith("#")]
    if most([spaced.IAM_ROW.fullmatch(line) for line in lines]):
        return "iam"
    if suffix != ".csv" and most([spaced.ICDAR_ROW.fullmatch(line) for line in lines]):
        return "icdar"
    delimiter = find_delimiter(lines)
    if delimiter not in (None, "\t") or (suffix == ".csv" and delimiter):
        return "csv"
    rows = list(spaced.plain_rows("\n".join(lines)))
    if most([_is_mjsynth(row) for row in rows]):
        return "mjsynth"
    plain = "tsv" if delimiter else "csv" if suffix == ".csv" and "," in text else "list"
    labels = [row.text for row in rows if row.text]
    if not most([_SPELLED_OUT.fullmatch(label) for label in labels]):
        return plain
    has_table = os.path.exists(os.path.join(os.path.dirname(path), "syms.txt"))
    if any(token in text for token in SPACE_TOKENS) or (has_table and not delimiter):
        return "pylaia"
    if delimiter or not most([" " in label.strip() for label in labels]):
        return plain
    raise CrnnError(
        f"{path} has a space after each symbol; give {format_option('pylaia')} "
        "if these only part the symbols, or --format list if they belong to the text"
    )


def _is_mjsynth(row: Row) -> bool:
    match = spaced.MJSYNTH_NAME.fullmatch(row.name)
    index = (row.text or "").strip()
    return bool(match and index in ("", match[2]))
