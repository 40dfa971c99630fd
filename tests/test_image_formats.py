"""Each kind of image file that scanners and programs write, with known pixels."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from crnn.images import IMAGE_SUFFIXES, open_image

INK = np.zeros((32, 48), bool)
INK[:24, :8] = INK[:8, :32] = INK[16:24, 40:] = True
PICTURE = Image.fromarray(np.where(INK, 0, 255).astype(np.uint8))


def assert_shows_picture(path):
    assert np.abs(np.asarray(open_image(path).convert("L"), int) - PICTURE).max() < 40


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
def test_every_suffix(tmp_path, suffix):
    PICTURE.convert({".pbm": "1", ".pgm": "L"}.get(suffix, "RGB")).save(tmp_path / f"a{suffix}")
    assert_shows_picture(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "L", {"progressive": True}),
        ("a.jpg", "CMYK", {}),
        ("a.jpg", "RGB", {"format": "MPO", "save_all": True, "append_images": [PICTURE.rotate(9)]}),
        ("a.gif", "P", {"save_all": True, "append_images": [PICTURE.rotate(9)]}),
        ("a.webp", "RGBA", {"save_all": True, "append_images": [PICTURE.rotate(9)]}),
        ("a.bmp", "1", {}),
        *(("a.tif", "1", {"compression": kind}) for kind in ("group3", "group4", "packbits")),
        *(("a.tif", mode, {"compression": "jpeg"}) for mode in ("L", "RGB", "YCbCr")),
        *(("a.tif", mode, {"compression": "tiff_adobe_deflate"}) for mode in ("P", "LA", "RGBA")),
        ("a.tif", "1", {"tiffinfo": {262: 0}}),  # White is zero, as in a fax.
    ],
)
def test_modes_and_compressions(tmp_path, name, mode, options):
    PICTURE.convert(mode).save(tmp_path / name, **options)
    assert_shows_picture(tmp_path / name)


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.tif", "1")])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation(tmp_path, name, mode, orientation):
    shown = np.asarray(PICTURE)
    rows, columns = [(1, 1), (1, -1), (-1, -1), (-1, 1)][(orientation - 1) % 4]
    stored = shown[::rows, ::columns].T if orientation > 4 else shown[::rows, ::columns]
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"compression": "group4"} if mode == "1" else {}
    Image.fromarray(stored).convert(mode).save(tmp_path / name, exif=exif, **options)
    assert_shows_picture(tmp_path / name)


ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]
PNG_KINDS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("colours", "depth"), [(kind, depth) for kind, depths in PNG_KINDS.items() for depth in depths]
)
def test_every_kind_of_png(tmp_path, colours, depth, interlaced):
    """Written by hand, since Pillow writes only a few of them."""
    layers = [~INK] * (3 if colours in (2, 6) else 1) + [np.ones_like(INK)] * (colours > 3)
    bits = np.dstack(layers).repeat(depth, axis=2)
    passes = [bits[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [bits]
    rows = b"".join(b"\0" + np.packbits(row).tobytes() for each in passes for row in each)
    chunks = {b"IHDR": struct.pack(">IIBBBBB", 48, 32, depth, colours, 0, 0, interlaced)}
    if colours == 3:
        chunks[b"PLTE"] = bytes(3) + b"\xff" * 3 * (2**depth - 1)
    content = b"\x89PNG\r\n\x1a\n"
    for name, data in (chunks | {b"IDAT": zlib.compress(rows), b"IEND": b""}).items():
        content += len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)
    (tmp_path / "a.png").write_bytes(content)
    assert_shows_picture(tmp_path / "a.png")
