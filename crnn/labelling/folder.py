"""A folder of cut lines. It is an ordinary dataset, with what is known of each line kept beside it.

    scan_0001.png, scan_0001.gt.txt    a line, and its label once it has one
    .crnn/KEY.json, .crnn/KEY.jpg      a page's lines with their guesses, and a small copy of it
    .crnn/journal.jsonl                every decision, with the label that it replaced

A guess is kept only under `.crnn`, which no dataset reads, so it can never pass for a label.
"""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import filelock
import msgspec

from crnn.data.checks import MAX_LABEL_LENGTH
from crnn.errors import CrnnError
from crnn.files import atomic_write, read_text, write_errors
from crnn.files.rows import json_text
from crnn.images import open_image
from crnn.records import Positive, Record

State = Literal["open", "confirmed", "skipped", "rejected"]
FileName = Annotated[str, msgspec.Meta(pattern=r"^[^./\\\0][^/\\\0]*$")]
"""Leads nowhere outside the folder, whoever wrote the record."""


class CutLine(Record, frozen=True):
    file: FileName
    id: str
    """As `crnn predict` names it."""
    number: Positive
    """Its place in the page's reading order."""
    size: tuple[Positive, Positive]
    outline: tuple[tuple[int, int], ...]
    """On the small copy of its page."""
    is_copy: bool = True
    """False for an image of a line that was in the folder already."""
    guess: str = ""
    doubts: tuple[int, ...] = ()
    """Indices into the guess."""
    expected_errors: float = 0.0

    @property
    def label_file(self) -> str:
        return f"{os.path.splitext(self.file)[0]}.gt.txt"


class CutPage(Record, frozen=True):
    key: FileName
    model: str
    """The digest of the model that made the guesses."""
    size: tuple[Positive, Positive] | None
    """Of the small copy. An image of a single line has none."""
    lines: tuple[CutLine, ...]


class Entry(NamedTuple):
    page: CutPage
    line: CutLine


class _Decision(Record, frozen=True):
    file: str
    state: State
    text: str | None
    replaced: str | None


class BadLabelError(CrnnError):
    """The text cannot be a line's label."""


class ChangedElsewhereError(CrnnError):
    """The label on the disk is not the one that was seen."""


class LineFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._private = path, path / ".crnn"
        self._journal = self._private / "journal.jsonl"
        self._lock = threading.Lock()
        self.pages = {
            page.key: page for page in map(_read_page, sorted(self._private.glob("*.json")))
        }
        self._states: dict[str, State] = {}
        for row in self._journal.read_bytes().splitlines() if self._journal.exists() else ():
            with suppress(msgspec.DecodeError):  # A row that a crash cut short.
                decision = msgspec.json.decode(row, type=_Decision)
                self._states[decision.file] = decision.state

    @staticmethod
    @contextmanager
    def locked(path: Path) -> Iterator["LineFolder"]:
        if path.exists() and not path.is_dir():
            raise CrnnError(f"{path} is a file; give -o a folder for the lines")
        with write_errors(path):
            (path / ".crnn").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / ".crnn" / "lock", timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise CrnnError(f"{path} is in use by another `transcribe` or `data cut`") from None
        try:
            yield LineFolder(path)
        finally:
            lock.release()

    def entries(self) -> list[Entry]:
        """Without the lines whose images have been deleted."""
        files = set(os.listdir(self.path))
        every = (Entry(page, line) for page in self.pages.values() for line in page.lines)
        return [entry for entry in every if entry.line.file in files]

    def put(self, page: CutPage, jpeg: bytes | None = None) -> None:
        if jpeg:
            self.write(f".crnn/{page.key}.jpg", jpeg)
        self.write(f".crnn/{page.key}.json", json_text(msgspec.to_builtins(page)).encode())
        self.pages[page.key] = page

    def write(self, name: str, content: bytes, *, durable: bool = False) -> None:
        with atomic_write(self._inside(name), durable=durable) as file:
            file.write(content)

    def line_png(self, line: CutLine) -> bytes:
        """Encoded anew, since a line that was there already may be in any format."""
        open_image(self._inside(line.file)).save(encoded := io.BytesIO(), "PNG", compress_level=1)
        return encoded.getvalue()

    def page_jpeg(self, page: CutPage) -> bytes:
        try:
            return self._inside(f".crnn/{page.key}.jpg").read_bytes()
        except OSError as error:
            raise CrnnError("the folder has no copy of this line's page") from error

    def label(self, line: CutLine) -> str | None:
        path = self.path / line.label_file
        if path.is_symlink() or not path.is_file():
            return None
        return read_text(path, errors="replace").strip() or None

    def state(self, line: CutLine) -> State:
        if self.label(line):
            return "confirmed"
        state = self._states.get(line.file, "open")
        return "open" if state == "confirmed" else state

    def decide(
        self, line: CutLine, state: State, text: str, seen: str | None, *, durable: bool = True
    ) -> None:
        """Confirming writes the label, and any other decision leaves the line without one.

        Raises ChangedElsewhereError unless the label that this replaces is the one `seen`.
        """
        new = _checked(text) if state == "confirmed" else None
        with self._lock, write_errors(self.path / line.label_file):
            path, old = self._inside(line.label_file), self.label(line)
            if old not in (seen, new, None):
                raise ChangedElsewhereError(
                    f"{line.label_file} was changed elsewhere, to “{old}”. Repeat to replace that."
                )
            with self._inside(".crnn/journal.jsonl").open("ab") as journal:
                # A row starts with its line break, so that one cut short spoils no other.
                row = json_text(msgspec.to_builtins(_Decision(line.file, state, new, old)))
                journal.write(f"\n{row}".encode())
            if new is None:
                path.unlink(missing_ok=True)
            else:
                self.write(line.label_file, f"{new}\n".encode(), durable=durable)
            self._states[line.file] = state

    def _inside(self, name: str) -> Path:
        path = self.path / name
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path)):
            raise CrnnError(f"{path} is a link that leads out of {self.path}")
        return path


def _checked(text: str) -> str:
    label = text.strip()
    if not label or "\n" in label or "\r" in label or "\0" in label:
        raise BadLabelError("a label is one line of text")
    if len(label) > MAX_LABEL_LENGTH:
        raise BadLabelError(f"a label has at most {MAX_LABEL_LENGTH:,} symbols")
    return label


def _read_page(path: Path) -> CutPage:
    try:
        return msgspec.json.decode(path.read_bytes(), type=CutPage)
    except msgspec.DecodeError as error:
        raise CrnnError(f"{path} is damaged ({error}); delete it to cut that page again") from error
