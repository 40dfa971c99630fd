"""Telling our own outputs from a user's files.

One answer decides both whether a file may be replaced, and whether a folder's file is a label.
People correct predictions in place, so these also carry a digest, which an edit no longer matches:
XML and PDF in a comment, and text that looks like a label in a hidden list in its folder. Tables
and `.pred.txt` have it in an extended attribute, where the system has those.
"""

import functools
import gzip
import hashlib
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

TableKind = Literal["tsv", "csv", "jsonl"]
Kind = Literal[
    TableKind,
    "txt",
    "page",
    "alto",
    "hocr",
    "pdf",
    "evaluation",
    "audit",
    "arpa",
    "preview",
    "drawing",
    "onnx",
    "weights",
]

BESIDE_SUFFIX = ".pred.txt"
"""Text that is a prediction by its very name."""
TEXT_DIGESTS = ".crnn-predictions"

_COMMENTS = dict.fromkeys(("page", "alto", "hocr"), "<!-- {} -->\n") | {"pdf": "% {}\n"}
_SEAL = re.compile(rb"(?:<!--|%) crnn (page|alto|hocr|pdf) sha256:([0-9a-f]{64})(?: -->)?\n")
_ATTRIBUTE = "user.crnn.sha256"
_HEAD_BYTES, _TAIL_BYTES = 1 << 16, 256

_REPORT = rb"(?s)<!doctype html>.{,400}default-src 'none'; img-src data:.{,400}<title>%s</title>"
_PNG = rb"(?s)\x89PNG.{,200}tEXtSoftware\0crnn %s"
_BEGINNINGS: dict[Kind, bytes] = {
    "csv": rb'(\xef\xbb\xbf)?"path","text","confidence"\n',
    "evaluation": _REPORT % b"Evaluation",
    "audit": _REPORT % b"Label audit",
    "arpa": rb"\\data\\\n(ngram .*\n)+\n\\1-grams:\n-\d+\.\d{6}\t<unk>.*\n-99\.000000\t<s>",
    "preview": _PNG % b"preview",
    "drawing": _PNG % b"drawing",
    "onnx": rb"(?s)\x08.\x12\x04crnn",
}
_ROWS: dict[Kind, re.Pattern[bytes]] = {
    "tsv": re.compile(rb"[^\t]+\t[^\t]*\t(\"?)[01]\.\d{4}\1\n"),
    "jsonl": re.compile(rb'\{"path":".*"confidence":.*"nbest":.*\}\n'),
}
_PREDICTIONS: tuple[Kind, ...] = (
    "tsv",
    "csv",
    "jsonl",
    "txt",
    "page",
    "alto",
    "hocr",
    "pdf",
    "drawing",
)

_digests_read: dict[str, tuple[object, set[bytes]]] = {}


def kind_of(path: str | Path) -> Kind | None:
    """Which of our outputs the file is, if any. Weights are never taken for one."""
    path = Path(os.path.realpath(path))
    try:
        if not path.is_file():
            return None
        if path.suffix == ".txt" and is_predicted_text(str(path)):
            return "txt"
        with path.open("rb") as file:
            return _by_beginning(file) or _by_rows(file) or _by_seal(file)
    except (OSError, EOFError, zlib.error):
        return None


def is_prediction(path: str | Path) -> bool:
    """Whether `crnn predict` wrote it. A search of a folder passes over such files."""
    return kind_of(path) in _PREDICTIONS


def is_predicted_text(path: str) -> bool:
    """`is_prediction` for plain text. It opens nothing in a folder that has no predictions."""
    if path.endswith(BESIDE_SUFFIX):
        return True
    folder, name = os.path.split(path)
    digests = _text_digests(folder)
    try:
        return bool(digests) and _text_digest(name, Path(path).read_bytes()) in digests
    except OSError:
        return False


def note_predicted_text(path: Path, content: bytes) -> None:
    """Called before the text is written, so that no prediction is ever without its digest."""
    if not path.name.endswith(BESIDE_SUFFIX):
        folder = os.path.dirname(path)
        digests, digest = _text_digests(folder), _text_digest(path.name, content)
        if digest not in digests:
            with open(os.path.join(folder, TEXT_DIGESTS), "ab") as file:
                file.write(digest + b"\n")
            digests.add(digest)
            _digests_read[folder] = _version(folder), digests


def seal(file: BinaryIO, kind: Kind) -> None:
    """Adds a comment with the digest of all the rest, to a kind of file that takes one."""
    if kind in _COMMENTS:
        start, tail = _tail(file)
        # Readers of PDF look for its last three lines from the end.
        place = tail.rindex(b"startxref") if kind == "pdf" else len(tail)
        comment = _COMMENTS[kind].format(f"crnn {kind} sha256:{_digest(file, start, tail)}")
        file.seek(start + place)
        file.write(comment.encode() + tail[place:])


def note_digest(path: Path) -> None:
    with suppress(OSError, AttributeError):
        os.setxattr(path, _ATTRIBUTE, _file_digest(path))


def forget_digest(path: Path) -> None:
    with suppress(OSError, AttributeError):
        os.removexattr(path, _ATTRIBUTE)


def is_edited(path: Path) -> bool:
    """False also where that cannot be known."""
    try:
        return os.getxattr(path, _ATTRIBUTE) != _file_digest(path)
    except (OSError, AttributeError):
        return False


def _by_beginning(file: BinaryIO) -> Kind | None:
    head = file.read(_HEAD_BYTES)
    if head.startswith(b"\x1f\x8b"):
        file.seek(0)
        head = gzip.GzipFile(fileobj=file).read(_HEAD_BYTES)
        return "arpa" if re.match(_BEGINNINGS["arpa"], head) else None
    return next((kind for kind, start in _BEGINNINGS.items() if re.match(start, head)), None)


def _by_rows(file: BinaryIO) -> Kind | None:
    """Every row must be ours, but for a last one that an interruption cut short."""
    for kind, row in _ROWS.items():
        file.seek(0)
        lines = iter(functools.partial(file.readline, 1 << 26), b"")
        if row.fullmatch(next(lines, b"")):
            other = next((line for line in lines if not row.fullmatch(line)), b"")
            return None if other.endswith(b"\n") or next(lines, b"") else kind
    return None


def _by_seal(file: BinaryIO) -> Kind | None:
    start, tail = _tail(file)
    if match := _SEAL.search(tail):
        rest = tail[: match.start()] + tail[match.end() :]
        if _digest(file, start, rest) == match[2].decode():
            return next(kind for kind in _PREDICTIONS if kind == match[1].decode())
    return None


def _tail(file: BinaryIO) -> tuple[int, bytes]:
    start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return start, file.read()


def _digest(file: BinaryIO, length: int, tail: bytes) -> str:
    """Of the file's first `length` bytes, followed by `tail`."""
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, length, _HEAD_BYTES):
        digest.update(file.read(min(_HEAD_BYTES, length - start)))
    digest.update(tail)
    return digest.hexdigest()


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _text_digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(name) + b"\0" + content).hexdigest()[:32].encode()


def _text_digests(folder: str) -> set[bytes]:
    """Read again only when the list has changed, or a large folder would take quadratic time."""
    if (version := _version(folder)) is None:
        return set()
    if folder not in _digests_read or _digests_read[folder][0] != version:
        _digests_read[folder] = version, set(Path(folder, TEXT_DIGESTS).read_bytes().split())
    return _digests_read[folder][1]


def _version(folder: str) -> object:
    try:
        status = os.stat(os.path.join(folder, TEXT_DIGESTS))
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
