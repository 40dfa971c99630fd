"""Reading and writing files the same way everywhere."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crnn.errors import CrnnError


def read_text(
    path: str | Path,
    encoding: str | None = None,
    key: str = "dataset.encoding",
    errors: str = "strict",
) -> str:
    """A user's text file, without its BOM and with every line ending as `\\n`.

    Give an `encoding` where the user can choose one, which in training they do with `key`.
    """
    remedy = "save it as UTF-8"
    if encoding:
        remedy = f"name its encoding with --encoding (in training, {key}), such as cp1252 or utf-16"
    encoding = encoding or "utf-8"
    try:
        with open(path, "rb", buffering=0) as file:
            text = file.read().decode(encoding, errors)
    except OSError as error:
        raise CrnnError(f"cannot read {path}: {error.strerror or error}") from error
    except LookupError as error:
        raise CrnnError(f"{encoding!r} is not a text encoding; try utf-8 or cp1252") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CrnnError(f"{path}:{line} is not {encoding} text; {remedy}") from error
    if "\0" in text:
        raise CrnnError(f"{path} is not {encoding} text; {remedy.replace('-16', '-16-le')}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def walk_files(folder: str) -> Iterator[str]:
    """The files below a folder, sorted by path, apart from hidden ones.

    Links are followed unless they loop. A folder that cannot be listed, or a link to a pipe or a
    device, is given with a closing separator, so that the caller can say `why_unread` and go on.
    """
    pending: list[tuple[str, tuple[object, ...]]] = [(os.path.join(folder, ""), ())]
    while pending:
        path, ancestors = pending.pop()
        if not path.endswith(os.sep):
            yield path
            continue
        try:
            status = os.stat(path)
            # Some network drives number no files.
            identity = status.st_dev, status.st_ino or os.path.realpath(path)
            with os.scandir(path) as entries:
                paths = [_marked(entry) for entry in entries if _is_listed(entry)]
        except OSError:
            yield path
            continue
        if identity not in ancestors:
            pending += zip(sorted(paths, reverse=True), itertools.repeat((*ancestors, identity)))


def _is_listed(entry: os.DirEntry[str]) -> bool:
    """Opening a pipe or a device could wait for ever."""
    is_ordinary = entry.is_symlink() or entry.is_file() or entry.is_dir()
    return is_ordinary and not entry.name.startswith(".")


def _marked(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        is_file = os.path.isfile(entry) or not os.path.exists(entry)
    else:
        is_file = entry.is_file()
    return entry.path if is_file else entry.path + os.sep


def why_unread(path: str) -> str:
    """For a path that `walk_files` gave with a closing separator."""
    return "the folder cannot be listed" if os.path.isdir(path) else "it is not an ordinary file"


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A seekable file that replaces `path` only once it is whole and, if durable, on the disk.

    It asks nothing about what it replaces. For a path that a user chose, see `Outputs`.
    """
    with write_errors(path):
        if is_stream(path):
            with tempfile.TemporaryFile() as file:
                yield file
                file.seek(0)
                with open(path, "ab") as stream:
                    shutil.copyfileobj(file, stream)
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
        try:
            with open_in_place_of(target, partial) as file:
                yield file
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def open_in_place_of(target: Path, path: Path) -> BinaryIO:
    """A new file with the mode and group of the one that it is to replace."""
    file = path.open("x+b")
    with suppress(OSError):  # There is none, or the file system has no modes.
        shutil.copymode(target, path)
        if hasattr(os, "chown"):
            os.chown(path, -1, target.stat().st_gid)
    return file


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor: written through, and never read or replaced."""
    descriptors = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
    return str(path).startswith(descriptors) or path.is_fifo() or path.is_char_device()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrnnError(f"cannot write {path}: {error.strerror or error}") from error


def tsv_field(value: str) -> str:
    """Spells out the characters that would break a row or a message."""
    return value.replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")
