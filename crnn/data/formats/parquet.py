"""Parquet files with an image and a text in each row, as Hugging Face stores lines."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

from PIL import Image

from crnn.data.formats.context import Rows
from crnn.data.formats.rows import NotLabelsError, image_field, text_field
from crnn.data.sample import NO_LABEL, Sample, Skipped
from crnn.errors import CrnnError, ImageError
from crnn.images import open_image
from crnn.records import Record

_CACHED_BYTES = 256_000_000
"""The format reads no less than a group of rows, so the latest groups are kept."""

_groups: dict[tuple[str, int, str, int], Any] = {}
_groups_lock = threading.Lock()


class ParquetImage(Record, frozen=True):
    path: str
    column: str
    group: int
    row: int
    """Within its group."""

    def encoded(self) -> bytes:
        try:
            value = _column(self.path, self.column, self.group)[self.row].as_py()
        except CrnnError as error:
            raise ImageError(str(error)) from error
        data = value.get("bytes") if isinstance(value, dict) else value
        if not isinstance(data, bytes):
            raise ImageError(f"{self.path} does not hold the image of this row")
        return data

    def open(self) -> Image.Image:
        return open_image(self.encoded(), name=self.path)


def is_parquet_name(path: str) -> bool:
    return path.lower().endswith(".parquet")


def read_parquet(path: str) -> Rows:
    """Only the labels are read here. A row is named `FILE#NUMBER`, counted from 1."""
    with _opened(path) as file:
        image, text = _columns(path, file.schema_arrow)
        groups = [
            file.read_row_group(group, [text], use_threads=False).column(0).to_pylist()
            for group in range(file.num_row_groups)
        ]
    rows = ((group, *each) for group, labels in enumerate(groups) for each in enumerate(labels))
    return (
        Skipped(f"{path}#{number}", NO_LABEL, f"{path}:row {number} has no text")
        if label is None
        else Sample(
            f"{path}#{number}", label, ParquetImage(path, image, group, row), f"{path}:row {number}"
        )
        for number, (group, row, label) in enumerate(rows, start=1)
    )


def _columns(path: str, schema: Any) -> tuple[str, str]:
    images = [field.name for field in schema if "binary" in str(field.type)]
    texts = [f.name for f in schema if "string" in str(f.type) and not f.type.num_fields]
    if not images:
        raise NotLabelsError(f"{path} has no column of images; it has {', '.join(schema.names)}")
    image = images[0] if len(images) == 1 else image_field(images)
    text = text_field(texts) or (texts[0] if len(texts) == 1 and len(schema) == 2 else None)
    if not image or not text or image_field([text]):
        raise CrnnError(
            f"{path} has the columns {', '.join(schema.names)}; "
            "name that of the images `image`, and store the labels as strings in `text`"
        )
    return image, text


def _column(path: str, column: str, group: int) -> Any:
    with _errors(path), _groups_lock:
        key = path, os.stat(path).st_mtime_ns, column, group
        if (values := _groups.pop(key, None)) is None:
            with _opened(path) as file:
                values = file.read_row_group(group, [column], use_threads=False).column(0)
            while _groups and sum(each.nbytes for each in _groups.values()) > _CACHED_BYTES:
                del _groups[next(iter(_groups))]
        _groups[key] = values
        return values


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise CrnnError(f"reading {path} needs the `parquet` extra: pip install pyarrow") from error
    with _errors(path), open(path, "rb") as file:
        yield ParquetFile(file, pre_buffer=False)


@contextlib.contextmanager
def _errors(path: str) -> Iterator[None]:
    try:
        yield
    except CrnnError:
        raise
    except (OSError, ValueError, NotImplementedError) as error:
        raise CrnnError(f"cannot read {path} as Parquet: {error}") from error
