"""Image files and arrays, as a viewer shows them."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from crnn.errors import ImageError
from crnn.files import walk_files

ImageFileLike = str | os.PathLike[str] | bytes
ImageLike = ImageFileLike | Image.Image | NDArray[Any]

MAX_PIXELS = 150_000_000
"""A broadsheet page at 500 dpi."""

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", *TIFF_SUFFIXES, ".bmp", ".gif", ".webp", ".avif"),
    *(".jp2", ".pbm", ".pgm", ".ppm", ".pnm"),
)
# Left to itself, Pillow would also hand PostScript to an interpreter.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")
_WHITE_IS_ZERO = 0
_LEGIBLE_CONTRAST = 64

# Pillow warns from 89 million pixels; MAX_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def find_images(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Images at any depth, sorted by path, and unreadable folders, which fail when opened."""
    for path in walk_files(os.fspath(folder)):
        if is_image_name(path) or path.endswith(os.sep):
            yield Path(path)


def page_count(path: str | os.PathLike[str]) -> int:
    """Only a TIFF has pages; the later frames of an animation are not text to be read."""
    if not os.fspath(path).lower().endswith(TIFF_SUFFIXES):
        return 1
    with _explained(os.fspath(path)), _undecoded(path) as image:
        return int(getattr(image, "n_frames", 1))


def open_image(source: ImageLike, page: int = 0, *, name: str = "") -> Image.Image:
    """The decoded, upright, opaque image in mode L or RGB. Raises ImageError.

    An array is [height, width] or [height, width, channels]. `name` stands for the source in
    messages.
    """
    is_path = isinstance(source, str | os.PathLike)
    with _explained(name or (str(source) if is_path else f"the given {type(source).__name__}")):
        if isinstance(source, np.ndarray):
            return _as_shown(_from_array(source))
        if isinstance(source, Image.Image):
            return _as_shown(source)
        with _undecoded(source) as image:
            if page:
                image.seek(page)
            return _as_shown(image)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not an image in a known format, or damaged") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name}: the limit is {MAX_PIXELS:,} pixels; scale it down") from error
    except Exception as error:  # Decoders report damage with almost any type.
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


@contextmanager
def _undecoded(source: ImageFileLike) -> Iterator[Image.Image]:
    with io.BytesIO(source) if isinstance(source, bytes) else open(os.fspath(source), "rb") as file:
        yield Image.open(file, formats=_FORMATS)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)) or not array.size:
        raise ValueError(f"expected [height, width] or [height, width, 1 to 4], got {array.shape}")
    return Image.fromarray(array if array.dtype == np.uint8 else _to_eight_bits(array))


def _as_shown(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if not image.width * image.height:
        raise ValueError("it has no pixels")
    image.load()  # This also turns a TIFF upright.
    if "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image)
    if image.has_transparency_data:
        return _flattened(image)
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _from_deep_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255."""
    values = np.asarray(image)
    pixels = _to_eight_bits(values)
    tags = getattr(image, "tag_v2", {})
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        pixels = 255 - pixels
    if "transparency" in image.info:
        pixels[values == image.info["transparency"]] = 255
    return Image.fromarray(pixels)


def _to_eight_bits(array: NDArray[Any]) -> NDArray[np.uint8]:
    """White is the top of the smallest usual range that holds the values.

    Scanners store 10 or 12 bits in 16, and floats run to 1 or to 255, with some overshoot.
    """
    values = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
    low, high = min(float(values.min()), 0), float(values.max())
    overshoot = 1.25 if array.dtype.kind == "f" else 1
    white = next((top for top in (1, 255, 1023, 4095, 65535) if high <= top * overshoot), high)
    scaled: NDArray[np.float32] = (values - low) * (255 / (white - low))
    return scaled.round().clip(0, 255).astype(np.uint8)


def _flattened(image: Image.Image) -> Image.Image:
    """On white; or on black, if nothing would be seen on white."""
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    layer = image.convert(mode + "A")

    def on(colour: str) -> Image.Image:
        backdrop = Image.new(mode, image.size, colour)
        backdrop.paste(layer, mask=layer)
        return backdrop

    def contrast(flat: Image.Image) -> int:
        return int(np.ptp(np.asarray(flat.convert("L"))))

    on_white = on("white")
    if contrast(on_white) >= _LEGIBLE_CONTRAST:
        return on_white
    return max(on_white, on("black"), key=contrast)
