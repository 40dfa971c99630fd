"""Image files and arrays, as a viewer shows them."""

import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from crnn import tiff
from crnn.errors import ImageError
from crnn.files import walk_files

ImageFileLike = str | os.PathLike[str] | bytes
ImageLike = ImageFileLike | BinaryIO | Image.Image | NDArray[Any]

MAX_PIXELS = 150_000_000
"""A broadsheet page at 500 dpi."""
LEAST_DPI = 99
"""72 and 96 are what programs write when they do not know."""

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", *TIFF_SUFFIXES, ".bmp", ".gif", ".webp", ".avif"),
    *(".jp2", ".pbm", ".pgm", ".ppm", ".pnm"),
)
# Left to itself, Pillow would also hand PostScript to an interpreter.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")
_WHITE_IS_ZERO = 0
_LEGIBLE_CONTRAST = 64
_LARGE_SIDE = 600
_MOST_DPI = 9600
_OBLONG_PIXELS = (1.2, 4.5)
"""The ratios of two resolutions that faxes have. Any other is a slip in the file."""

# Pillow warns from 89 million pixels; MAX_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Header(NamedTuple):
    """What an image file says of itself."""

    size: tuple[int, int]
    """As a viewer shows it."""
    stored_size: tuple[int, int]
    turn: int
    """Degrees clockwise by which a viewer turns the stored pixels."""
    dpi: float | None


class Decoded(NamedTuple):
    image: Image.Image
    size: tuple[int, int]
    """The full size, of which the image may be a reduction."""
    lost_colour: bool = False


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def find_images(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Images at any depth, sorted by path, and unreadable folders, which fail when opened."""
    for path in walk_files(os.fspath(folder)):
        if is_image_name(path) or path.endswith(os.sep):
            yield Path(path)


def page_count(source: ImageFileLike) -> int:
    """Only a TIFF has pages; the later frames of an animation are not text to be read."""
    if isinstance(source, bytes):
        with _explained(source):
            return max(len(tiff.page_headers(io.BytesIO(source))), 1)
    if not _is_tiff(source):
        return 1
    with _explained(source):
        return tiff.page_count(ordinary_file(source))


def read_header(path: str, page: int = 0) -> Header:
    """Decodes no pixels. Raises ImageError."""
    with _explained(path), undecoded(path, page) as image:
        return _header(image)


def open_image(source: ImageLike, page: int = 0, *, name: str = "") -> Image.Image:
    """The decoded, upright, opaque image in mode L or RGB. Raises ImageError.

    An array is [height, width] or [height, width, channels]; a torch tensor has its channels
    first. `name` stands for the source in messages.
    """
    with _explained(source, name):
        if isinstance(source, Image.Image):
            return _as_shown(source)
        if hasattr(source, "__array__"):
            return _as_shown(_from_array(_as_array(source)))
        with undecoded(
            encoded_content(source) if hasattr(source, "read") else source, page
        ) as image:
            return _as_shown(image)


def open_reduced(
    source: ImageFileLike, page: int, long_side: int | None, grey: bool = False
) -> Decoded:
    """As `open_image`, but a large JPEG is decoded no further than needed.

    It comes at a half, a quarter or an eighth of its size if it is then still `long_side` long, and
    without its colours if `grey` will do.
    """
    with _explained(source), undecoded(source, page) as image:
        if image.format not in ("JPEG", "MPO") or min(image.size) < _LARGE_SIDE:
            shown = _as_shown(image)
            return Decoded(shown, shown.size)
        _check_size(image)
        size = _header(image).size
        reduction = min(max(max(size) // (long_side or max(size)), 1), 8)
        lost_colour = grey and image.mode == "RGB"
        image.draft("L" if grey else None, (image.width // reduction, image.height // reduction))
        return Decoded(_as_shown(image), size, lost_colour)


def encoded_content(file: Any) -> bytes:
    """All of an open file, even one that has just been written."""
    if file.seekable():
        file.seek(0)
    return bytes(file.read())


def ordinary_file(path: str | os.PathLike[str]) -> str:
    """Opening a pipe or a device could wait for ever. Raises OSError."""
    mode = os.stat(path).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise OSError("a pipe or a device, not a file")
    return os.fspath(path)


@contextmanager
def _explained(source: ImageLike, name: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Decoders report damage with almost any type.
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, UnidentifiedImageError):
            cause = "not an image in a known format, or damaged"
        elif isinstance(error, Image.DecompressionBombError):
            cause = f"the limit is {MAX_PIXELS:,} pixels; scale it down"
        is_path = isinstance(source, str | os.PathLike)
        name = name or (str(source) if is_path else f"the given {type(source).__name__}")
        raise ImageError(f"{name}: {cause}") from error


@contextmanager
def undecoded(source: ImageFileLike, page: int = 0) -> Iterator[Image.Image]:
    """As Pillow opens it, with its file."""
    with _opened(source, page) as file:
        yield Image.open(file, formats=_FORMATS)


def _opened(source: ImageFileLike, page: int) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    path = ordinary_file(source)
    return tiff.open_page(path, page) if _is_tiff(path) else open(path, "rb")


def _is_tiff(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(TIFF_SUFFIXES)


def _header(image: Image.Image) -> Header:
    # Pillow would decode a PNG to look for EXIF after its pixels.
    has_exif = image.format == "TIFF" or "exif" in image.info
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
    sideways = orientation in (5, 6, 7, 8)
    stored = image.size
    if image.format == "TIFF":  # Pillow gives its size as shown.
        stored = _swapped(image.size, sideways)
    size = _swapped(_with_square_pixels(stored, image), sideways)
    dpi = float(max(image.info.get("dpi", (0,))))
    turn = {3: 180, 6: 90, 8: 270}.get(orientation, 0)
    return Header(size, stored, turn, dpi if LEAST_DPI <= dpi <= _MOST_DPI else None)


def _swapped(size: tuple[int, int], swap: bool) -> tuple[int, int]:
    return (size[1], size[0]) if swap else size


def _with_square_pixels(size: tuple[int, int], image: Image.Image) -> tuple[int, int]:
    across, down = map(float, image.info.get("dpi", (1, 1)) if image.format == "TIFF" else (1, 1))
    least, most = _OBLONG_PIXELS
    if not (across > 0 and down > 0 and least < max(across, down) / min(across, down) < most):
        return size
    return round(size[0] * max(down / across, 1)), round(size[1] * max(across / down, 1))


def _as_array(given: Any) -> NDArray[Any]:
    if not hasattr(given, "detach"):
        return np.asarray(given)
    tensor = given.detach().cpu()
    array = np.asarray(tensor.float() if tensor.is_floating_point() else tensor)
    return array.transpose(1, 2, 0) if array.ndim == 3 and len(array) <= 4 else array


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)) or not array.size:
        raise ValueError(f"expected [height, width] or [height, width, 1 to 4], got {array.shape}")
    return Image.fromarray(array if array.dtype == np.uint8 else _to_eight_bits(array))


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if not image.width * image.height:
        raise ValueError("it has no pixels")


def _as_shown(image: Image.Image) -> Image.Image:
    _check_size(image)
    size = _header(image).size if image.format == "TIFF" else None
    shown = _upright_and_opaque(image)
    if size and size[0] * size[1] != shown.width * shown.height:
        return shown.resize(size, Image.Resampling.BILINEAR)
    return shown


def _upright_and_opaque(image: Image.Image) -> Image.Image:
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
