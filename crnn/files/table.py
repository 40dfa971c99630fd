"""A table of predictions that is written row by row, and can be continued."""

import csv
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from crnn.errors import CrnnError
from crnn.files import is_stream, open_in_place_of, write_errors
from crnn.files.kinds import Kind, TableKind, forget_digest, is_edited, kind_of, note_digest
from crnn.files.rows import PREDICTION_COLUMNS, csv_row, unspelled, without_formula_guard

# Without a byte order mark, Excel takes CSV for a legacy encoding.
_CSV_HEADER = ("\ufeff" + csv_row(PREDICTION_COLUMNS)).encode()
_TORN_FIRST_ROW = {"tsv": rb"[^\t\n]+\t[^\t\n]*\t[01]\.\d{,4}", "jsonl": rb'\{"path":"[^\n]*'}


class Table:
    """Nothing is touched before the first row.

    Rows go straight to a new path. Where there is an earlier output, they go to a hidden file
    that takes its place at the end. An interrupted job is resumed in whichever it was writing.
    """

    def __init__(self, path: Path, kind: TableKind, resume: bool) -> None:
        self._path, self._kind = path, kind
        self._target = Path(os.path.realpath(path))
        name = self._target.name
        self._pending = self._target.with_name(
            f".{name[:50]}.{zlib.crc32(os.fsencode(name)):08x}.{kind}.partial"
        )
        self._file: BinaryIO | None = None
        self._written: Path | None = None
        self._length = 0
        self._is_edited = False
        self._held: set[str] = set()
        self._inputs: set[str] = set()
        if resume:
            self._resume()

    @staticmethod
    def is_begun(path: Path, kind: Kind) -> bool:
        """Whether the file is a first row that was cut short."""
        if kind not in _TORN_FIRST_ROW or path.stat().st_size > 1 << 20:
            return False
        return bool(re.fullmatch(_TORN_FIRST_ROW[kind], path.read_bytes()))

    def holds(self, path: str) -> bool:
        """Whether a resumed table has all the rows of this input.

        Its last input may be unfinished, if that has pages or lines. It is therefore read again,
        and `write` drops the rows that are there.
        """
        return os.path.abspath(path) in self._inputs

    def write(self, rows: str) -> None:
        """Whole rows with their line ends, and no header. Give a line's readings together."""
        content = rows.encode(errors="surrogateescape")
        if self._held:
            named = self._named(iter(content.splitlines(keepends=True)))
            content = b"".join(row for name, row in named if name not in self._held)
        if content:
            with write_errors(self._path):
                self._file = self._file or self._open()
                self._file.write(content)
                self._file.flush()

    def finish(self) -> None:
        with write_errors(self._path):
            if self._length and not self._file:
                self._file = self._open()
            if self._file and self._written:
                os.fsync(self._file.fileno())
                self._file.close()
                self._written.replace(self._target)
                if not self._is_edited:
                    note_digest(self._target)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # Each write was flushed, so its error has been raised.
                self._file.close()

    def _open(self) -> BinaryIO:
        file: BinaryIO
        if self._written and self._length:
            if not self._is_edited:
                forget_digest(self._written)
            if self._written.stat().st_size > self._length:
                os.truncate(self._written, self._length)
            return self._written.open("ab")
        if is_stream(self._path):
            file = self._path.open("ab")
        else:
            self._pending.unlink(missing_ok=True)
            if self._target.exists() and self._target.stat().st_size:
                self._written, file = self._pending, open_in_place_of(self._target, self._pending)
            else:
                forget_digest(self._target)
                self._written, file = self._target, self._target.open("wb")
        if self._kind == "csv":
            file.write(_CSV_HEADER)
        return file

    def _resume(self) -> None:
        if is_stream(self._path):
            raise CrnnError(f"--resume needs a file to continue, and {self._path} is not one")
        # A hidden file that is older than the output belongs to a job that was given up.
        files = filter(Path.is_file, (self._pending, self._target))
        written = max(files, key=lambda file: file.stat().st_mtime_ns, default=None)
        if written is None or kind_of(written) != self._kind:
            return
        self._written, self._is_edited = written, is_edited(written)
        name = ""
        with written.open("rb") as file:
            self._length = len(file.readline()) if self._kind == "csv" else 0
            for name, row in self._named(file):
                self._length += len(row)
                self._held.add(name)
                self._inputs.update(_possible_files(name))
        self._inputs -= set(_possible_files(name)) - {name}

    def _named(self, lines: Iterator[bytes]) -> Iterator[tuple[str, bytes]]:
        """Each whole row, after the absolute name of its line."""
        for row in lines:
            while self._kind == "csv" and row.count(b'"') % 2 and (more := next(lines, b"")):
                row += more
            if row.endswith(b"\n") and not (self._kind == "csv" and row.count(b'"') % 2):
                yield self._name(row.decode(errors="surrogateescape")), row

    def _name(self, row: str) -> str:
        if self._kind == "jsonl":
            fields = json.loads(row)
            name = "#".join(str(fields[key]) for key in ("path", "page", "line") if key in fields)
        elif self._kind == "csv":
            name = without_formula_guard(next(iter(next(csv.reader([row]))), ""))
        else:
            name = row.partition("\t")[0]
            if "\\" in name and not any(map(os.path.exists, _possible_files(name))):
                name = unspelled(name)
        return os.path.abspath(name)


def _possible_files(name: str) -> list[str]:
    """A page or a line follows a `#`, which a file's own name may have too."""
    return [name, *(name[: match.start()] for match in re.finditer("#", name))]
