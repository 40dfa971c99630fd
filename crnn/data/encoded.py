"""An image's bytes as they are stored, for copying or comparing it without decoding."""

from pathlib import Path

from crnn.data.formats.lmdb import LmdbImage
from crnn.data.formats.parquet import ParquetImage
from crnn.data.sample import ImageFile, ImageSource
from crnn.errors import ImageError


def encoded_bytes(image: ImageSource) -> bytes | None:
    """None for an image that has no file of its own, such as a line of a page."""
    if isinstance(image, LmdbImage | ParquetImage):
        return image.encoded()
    if not isinstance(image, ImageFile) or image.page:
        return None
    try:
        return Path(image.path).read_bytes()
    except OSError as error:
        raise ImageError(f"{image.path}: {error.strerror or error}") from error
