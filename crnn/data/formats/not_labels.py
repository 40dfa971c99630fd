"""Files that look like labels to a search of a folder: predictions and other tools' bookkeeping.

A file that the user names is never judged here.
"""

import os
import re
from collections.abc import Iterable

from crnn.data.formats.rows import IMAGE_SUFFIX, most
from crnn.data.sample import Sample, Skipped
from crnn.files.kinds import is_prediction

_HEAD_BYTES = 1 << 14
_PROSE = re.compile(r"(readme|licen[cs]e|notes?|copying)\b", re.IGNORECASE)
_NAMES = re.compile(r"filestate\.txt|(tag)?manifest-\w+\.txt|fetch\.txt", re.IGNORECASE)
_RUN_TABLES = ("skipped.tsv", "validation.tsv")

# Predictions as a spreadsheet or an editor saves them again.
_PREDICTION_HEADER = re.compile(r'"?path"?[\t,;]"?text"?[\t,;]"?confidence"?')
_PREDICTION_ROW = re.compile(r"[^\t]+\t[^\t]*\t(?:[01][.,]\d{1,4}|(1))")

_IMAGE = rf'"?[^\t,;|]+{IMAGE_SUFFIX}"?'
_GAP = r"(?: *[\t,;|] *| +)"
_DIGEST = re.compile(
    r"(?<![\w./\\-])(?=\d*[a-f])([0-9a-f]{32}|[0-9a-f]{40,128})(?![\w./\\-])", re.I
)
_OTHER_FILE = re.compile(rf"{_IMAGE}{_GAP}\"?\S+(?:{IMAGE_SUFFIX}|\.xml|\.txt|\.json|\.pdf)\"?")
_STATE = re.compile(
    rf"{_IMAGE}{_GAP}\"?(?:[01]|true|false|ok|done|todo|train|val|valid|validation|test)\"?", re.I
)
_FACTS_HEADER = re.compile(
    r'"?(?:file|image|img|path|name)[\w ]*"?(?:[\t,;|] *"?(?:(?:file_?)?size|bytes|width|height|dpi'
    r'|md5|sha\d*|crc\d*|checksum|hash|status|state|split|modified|mtime|url|source|licen[cs]e)"?)+',
    re.IGNORECASE,
)
_BOX = re.compile(r"\d+(?: [01]\.\d+){4,}\s*")


def is_prose(path: str) -> bool:
    return bool(_PROSE.match(os.path.basename(path)))


def is_yolo_box(text: str) -> bool:
    return text[:1].isdigit() and all(map(_BOX.fullmatch, text.split("\n")))


def may_be_flags(path: str) -> bool:
    """Whether a list gives each image a word such as `1` or `done`. See `are_flags`."""
    lines = _head(path)
    return bool(lines) and all(map(_STATE.fullmatch, lines[len(lines) > 2 :]))


def are_flags(rows: Iterable[Sample | Skipped], others: Iterable[Sample | Skipped]) -> bool:
    """Such words are labels, unless the other labels cover their images or are far longer."""
    flags = {row.id: row.text for row in rows if isinstance(row, Sample)}
    labels = [row for row in others if isinstance(row, Sample)]
    if any(row.id in flags or row.id.rpartition("#")[0] in flags for row in labels):
        return True
    shortest = min((len(row.text) for row in labels), default=0)
    return shortest > 2 * max(map(len, flags.values()), default=0)


def why_not_labels(path: str) -> str | None:
    """What a list or an XML file holds, if not labels."""
    if is_prediction(path):
        return "predictions"
    folder, name = os.path.split(path)
    is_a_runs = name in _RUN_TABLES and os.path.exists(os.path.join(folder, "config.yaml"))
    if is_a_runs or _NAMES.fullmatch(name):
        return "bookkeeping"
    lines = [] if name.lower().endswith((".xml", ".json", ".jsonl", ".parquet")) else _head(path)
    if not lines:
        return None
    scored = [match for match in map(_PREDICTION_ROW.fullmatch, lines) if match]
    is_scored = 2 * len(scored) > len(lines) and not all(match[1] for match in scored)
    if is_scored or _PREDICTION_HEADER.fullmatch(lines[0]):
        return "predictions"
    is_bookkeeping = _FACTS_HEADER.fullmatch(lines[0]) or most(
        [_is_checksum(line) or _OTHER_FILE.fullmatch(line) for line in lines]
    )
    return "bookkeeping" if is_bookkeeping else None


def _is_checksum(line: str) -> bool:
    """A digest and a file's name, with nothing else that could be a label."""
    rest, digests = _DIGEST.subn("", line)
    return digests == 1 and bool(re.fullmatch(r"[^\t,;|]+\.\w{2,4}\)?", rest.strip('\t,;|=" ')))


def _head(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(_HEAD_BYTES).split("\n")
    except OSError:
        return []  # Its reader will say why.
    return [line.strip() for line in lines[:-1] or lines if line.strip() and len(line) < 1000][:50]
