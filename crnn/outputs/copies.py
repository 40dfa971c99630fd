"""One output file for each input: plain text, or page XML with the text filled in."""

import os
from collections.abc import Sequence
from pathlib import Path

from crnn.errors import CrnnError, ImageError
from crnn.files import atomic_write
from crnn.outputs.filling import filled_xml
from crnn.outputs.tables import Writer
from crnn.reading.inputs import Document, Outcome
from crnn.reading.recognizer import best

BESIDE_SUFFIX = ".pred.txt"
"""Beside an image, a plain `.txt` is its label: one would be replaced, or later trained on."""


class OutputError(CrnnError):
    """One document's file is not written; the others still can be."""


def text_writer(folder: Path | None, inputs: Sequence[str]) -> Writer:
    """Writes beside each input, or below `folder`. Each line of a document is one row."""
    root = _common_folder(inputs)
    taken: set[str] = set()

    def write(document: Document, outcomes: list[Outcome]) -> None:
        # Of `a.jpg` and `a.png`, the second keeps its suffix.
        name = os.path.abspath(document.path)
        stem = os.path.splitext(name)[0]
        stem = name if stem in taken else stem
        taken.add(stem)
        texts = ("" if isinstance(each, ImageError) else best(each).text for each in outcomes)
        content = "".join(text + "\n" for text in texts).encode()
        if folder:
            _write_new(folder / os.path.relpath(stem + ".txt", root), content)
        else:
            _write(Path(stem + BESIDE_SUFFIX), content)

    return write


def xml_writer(destination: Path, inputs: Sequence[str]) -> Writer:
    """`destination` is a folder, or the one file if it ends in `.xml`."""
    root = _common_folder(inputs)

    def write(document: Document, outcomes: list[Outcome]) -> None:
        if not document.page:
            raise OutputError(f"{document.path} has no PAGE XML or ALTO to fill in")
        is_file = destination.suffix.lower() == ".xml"
        path = destination if is_file else destination / os.path.relpath(document.path, root)
        readings = [None if isinstance(each, ImageError) else best(each) for each in outcomes]
        _write_new(path, filled_xml(document.page, readings))

    return write


def _common_folder(paths: Sequence[str]) -> str:
    whole = map(os.path.abspath, paths)
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in whole]
    try:
        return os.path.commonpath(folders)
    except ValueError as error:
        raise CrnnError("the inputs are on different drives; read each by itself") from error


def _write_new(path: Path, content: bytes) -> None:
    """Nothing tells an earlier result from a label, so neither is replaced."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _write(path, content)
    elif path.read_bytes() != content:
        raise OutputError(f"{path} exists and may be a label, so it is kept; give -o a new name")


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path, durable=False) as file:
        file.write(content)
