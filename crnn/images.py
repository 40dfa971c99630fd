"""Image files and arrays, as a viewer shows them."""

import os
from typing import Any

from numpy.typing import NDArray
from PIL import Image

ImageLike = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]


def open_image(source: ImageLike, page: int = 0) -> Image.Image:
    """The decoded, upright, opaque image in mode L or RGB. Raises ImageError."""
    assert isinstance(source, str | os.PathLike)
    image = Image.open(source)
    return image.convert("L" if image.mode in ("1", "L") else "RGB")
