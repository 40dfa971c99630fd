"""The one way in which a command writes to a path that the user chose."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from crnn.errors import CrnnError
from crnn.files import atomic_write, is_stream, write_errors
from crnn.files.kinds import (
    BESIDE_SUFFIX,
    Kind,
    TableKind,
    is_edited,
    kind_of,
    note_digest,
    note_predicted_text,
    seal,
)
from crnn.files.table import Table

if TYPE_CHECKING:
    from PIL import Image

# What each kind is called, and the suffixes that promise it.
_KINDS: dict[Kind, tuple[str, tuple[str, ...]]] = {
    "tsv": ("TSV of predictions", (".tsv",)),
    "csv": ("CSV of predictions", (".csv",)),
    "jsonl": ("JSON Lines of predictions", (".jsonl", ".ndjson", ".json")),
    "txt": ("predicted text", (".txt",)),
    "page": ("predicted PAGE XML", (".xml",)),
    "alto": ("predicted ALTO", (".xml",)),
    "hocr": ("predicted hOCR", (".hocr", ".html", ".htm", ".xhtml")),
    "pdf": ("searchable PDF", (".pdf",)),
    "evaluation": ("evaluation report", (".html", ".htm")),
    "audit": ("audit report", (".html", ".htm")),
    "arpa": ("language model", (".arpa", ".gz")),
    "preview": ("preview", (".png",)),
    "drawing": ("drawing of a page's lines", (".png",)),
    "onnx": ("exported model", (".onnx",)),
    "weights": ("imported model", (".safetensors",)),
}
_OTHER_FORMATS = """
    .xlsx .xls .ods .doc .docx .odt .rtf .epub .djvu .parquet .arrow .feather .db .sqlite .yaml .yml
    .toml .zip .tar .7z .bz2 .xz .zst .pkl .npy .npz .h5 .pt .pth .ckpt .mdb .bin .binary .jpg .jpeg
    .tif .tiff .bmp .gif .webp .avif .jp2 .svg
"""
_TELLING_SUFFIXES = {
    *_OTHER_FORMATS.split(),
    *(suffix for _, suffixes in _KINDS.values() for suffix in suffixes),
} - {".txt"}
_RUN_FILES = ("config.yaml", "last.ckpt", "model.safetensors")


class OutputError(CrnnError):
    """One file is not written; others still can be."""


class Outputs:
    """Replaces only an earlier output of the same kind that is not among `inputs`.

    With `force` it replaces any file. A link is followed, a file keeps its mode, and a pipe or a
    device is written through.
    """

    def __init__(self, inputs: Iterable[str | Path] = (), force: bool = False) -> None:
        self.force = force
        self._inputs = set(map(_identity, inputs)) - {None}

    def check(self, path: Path, kind: Kind, *, appending: bool = False) -> None:
        """Raises OutputError and changes nothing. Call it before long work; writing does too."""
        if is_stream(path):
            return
        name, suffixes = _KINDS[kind]
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise OutputError(f"{path} is a folder; give the name of a file")
        if target.is_file() and not self.force:
            self._check_replaceable(path, kind, appending)
        suffix = ".gt.txt" if path.name.lower().endswith(".gt.txt") else path.suffix.lower()
        is_misleading = suffix in _TELLING_SUFFIXES or suffix == ".gt.txt"
        if is_misleading and suffix not in suffixes and not (self.force and target.is_file()):
            raise OutputError(
                f"{path}: a {suffix} file cannot hold {name}; end it in {suffixes[0]}"
            )
        if os.path.lexists(target) and not target.is_file():
            raise OutputError(f"cannot write {path}: it is not an ordinary file")
        folder = next(filter(os.path.lexists, target.parents))
        if not folder.is_dir():
            raise OutputError(f"cannot write {path}: {folder} is not a folder")
        if not all(os.access(each, os.W_OK) for each in (folder, target) if each.exists()):
            raise OutputError(f"cannot write {path}: permission denied")

    @contextmanager
    def open(self, path: Path, kind: Kind, *, durable: bool = True) -> Iterator[BinaryIO]:
        """A file that takes the path's place only if the block ends without an error."""
        self.check(path, kind)
        _make_folder(path)
        with atomic_write(path, durable=durable) as file:
            yield file
            seal(file, kind)
            if kind == "txt" and not is_stream(path):
                file.seek(0)
                note_predicted_text(Path(os.path.realpath(path)), file.read())
        if path.name.endswith(BESIDE_SUFFIX):
            note_digest(path)

    def write(self, path: Path, kind: Kind, content: bytes) -> None:
        """For one of many small files. One that holds this already is left as it is."""
        is_same_size = path.is_file() and path.stat().st_size == len(content)
        if is_stream(path) or not is_same_size or path.read_bytes() != content:
            with self.open(path, kind, durable=False) as file:
                file.write(content)

    def write_png(self, path: Path, kind: Kind, image: "Image.Image") -> None:
        from PIL.PngImagePlugin import PngInfo

        mark = PngInfo()
        mark.add_text("Software", f"crnn {kind}")
        with self.open(path, kind, durable=False) as file:
            image.save(file, "PNG", pnginfo=mark, icc_profile=None, compress_level=1)

    @contextmanager
    def table(self, path: Path, kind: TableKind, *, resume: bool = False) -> Iterator[Table]:
        """Rows that are on the disk as they come. See `Table`."""
        self.check(path, kind, appending=resume)
        _make_folder(path)
        table = Table(path, kind, resume)
        try:
            yield table
            table.finish()
        finally:
            table.close()

    def _check_replaceable(self, path: Path, kind: Kind, appending: bool) -> None:
        if _identity(path) in self._inputs:
            cause = "is also an input"
        elif not path.stat().st_size or (appending and Table.is_begun(path, kind)):
            return
        elif _is_a_runs_model(Path(os.path.realpath(path))):
            cause = "is the model of a training run"
        elif kind_of(path) != kind:
            cause = f"exists, and is not crnn's own unedited {_KINDS[kind][0]}"
        elif is_edited(path) and not appending:
            cause = "has been edited since crnn wrote it"
        else:
            return
        raise OutputError(f"{path} {cause}; choose another name, or give --force to replace it")


def names_a_format(path: Path) -> bool:
    return path.suffix.lower() in _TELLING_SUFFIXES


def _identity(path: str | Path) -> object:
    with suppress(OSError, ValueError):
        status = os.stat(os.path.expanduser(path))
        # Some network drives number no files.
        return status.st_dev, status.st_ino or os.path.realpath(path)
    return None


def _is_a_runs_model(path: Path) -> bool:
    is_model = path.name in ("model.onnx", "model-int8.onnx")
    return is_model and any(path.with_name(name).exists() for name in _RUN_FILES)


def _make_folder(path: Path) -> None:
    if not is_stream(path):
        with write_errors(path):
            os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
