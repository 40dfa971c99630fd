"""A file that lists images with their labels: which kind it is, and its samples."""

import itertools
import os
import re
from collections.abc import Iterator

from crnn.alphabet import SPACE_TOKENS
from crnn.data.formats import format_option, spaced
from crnn.data.formats.delimited import delimited_rows, find_delimiter
from crnn.data.formats.json_lists import json_rows
from crnn.data.formats.locate import ImageFinder
from crnn.data.formats.rows import HEAD_ROWS, NotLabelsError, Row, head_lines
from crnn.data.sample import NO_IMAGE, NO_LABEL, ImageFile, Sample, Skipped
from crnn.errors import CrnnError
from crnn.files import read_text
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
_BOXES = re.compile(r'\[\{"(transcription|points)"')


def read_list(
    path: str, format: str, encoding: str, finder: ImageFinder
) -> Iterator[Sample | Skipped]:
    """Raises at once if the file is not a list; its rows are then read as they are asked for."""
    text = read_text(path, encoding)
    rows = _rows(path, text, _recognise(path, text) if format == "auto" else format)
    head = list(itertools.islice(rows, HEAD_ROWS))
    first = next((at for at, row in enumerate(head) if is_image_name(row.name)), None)
    if first is not None and all(is_image_name(row.name) for row in head[first:]):
        head = [row for row in head if is_image_name(row.name) or not isinstance(row.place, int)]
    if not any(row.text for row in head):
        raise NotLabelsError(f"{path} has no rows with an image's name and a label")
    if any(row.text and _BOXES.match(row.text) for row in head):
        raise NotLabelsError(f"{path} holds boxes for text detection; export the cropped lines")
    locate = finder.locator(path, [row.name for row in head if row.name])
    if locate is None and first is None:
        raise NotLabelsError(f"{path} names no image that is in or below its folder")

    def samples() -> Iterator[Sample | Skipped]:
        folder = os.path.dirname(path)
        for place, name, label in itertools.chain(head, rows):
            origin = f"{path}:{place}"
            image = locate(name) if locate and name else None
            if image is None and name.startswith("#"):
                continue
            if image is None:
                detail = f"{origin} names {name!r}, which is not in {folder}"
                yield Skipped(name or origin, NO_IMAGE, detail)
            elif label is None:
                yield Skipped(image, NO_LABEL, f"{origin} has no label, or is malformed")
            else:
                yield Sample(image, label, ImageFile(image), origin)

    return samples()


def _rows(path: str, text: str, format: str) -> Iterator[Row]:
    if format in _SPACED_READERS:
        return _SPACED_READERS[format](text)
    if format in ("json", "jsonl"):
        return json_rows(path, text)
    delimiter = "\t" if format == "tsv" else find_delimiter(head_lines(text)) or ","
    return delimited_rows(path, text, delimiter, is_csv=format == "csv")


def _recognise(path: str, text: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in (".json", ".jsonl") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return "json"
    lines = [line for line in head_lines(text) if not line.startswith("#")]
    if _most([spaced.IAM_ROW.fullmatch(line) for line in lines]):
        return "iam"
    if suffix != ".csv" and _most([spaced.ICDAR_ROW.fullmatch(line) for line in lines]):
        return "icdar"
    delimiter = find_delimiter(lines)
    if delimiter not in (None, "\t") or (suffix == ".csv" and delimiter):
        return "csv"
    rows = list(spaced.plain_rows("\n".join(lines)))
    if _most([_is_mjsynth(row) for row in rows]):
        return "mjsynth"
    plain = "tsv" if delimiter else "csv" if suffix == ".csv" and "," in text else "list"
    labels = [row.text for row in rows if row.text]
    if not _most([_SPELLED_OUT.fullmatch(label) for label in labels]):
        return plain
    has_table = os.path.exists(os.path.join(os.path.dirname(path), "syms.txt"))
    if any(token in text for token in SPACE_TOKENS) or (has_table and not delimiter):
        return "pylaia"
    if delimiter or not _most([" " in label.strip() for label in labels]):
        return plain
    raise CrnnError(
        f"{path} has a space after each symbol; give {format_option('pylaia')} "
        "if these only part the symbols, or --format list if they belong to the text"
    )


def _is_mjsynth(row: Row) -> bool:
    match = spaced.MJSYNTH_NAME.fullmatch(row.name)
    index = (row.text or "").strip()
    return bool(match and index in ("", match[2]))


def _most(votes: list[object]) -> bool:
    return 2 * sum(map(bool, votes)) > len(votes)
