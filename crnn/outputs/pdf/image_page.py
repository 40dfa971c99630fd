"""An image as a page of a PDF: with its compressed bytes as they are, or else without loss."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name
from PIL import ExifTags, Image

from crnn.images import open_image, read_header, undecoded

DPI = 300
"""For an image that does not know its own."""
MAX_SIDE = 14_400
"""In points. Viewers refuse a larger page."""

_Embedded = tuple[bytes, dict[str, Any]]
_SPACES = {"L": Name.DeviceGray, "RGB": Name.DeviceRGB, "CMYK": Name.DeviceCMYK}
_MIRRORING = (2, 4, 5, 7)
_TAGS = ExifTags.Base


def add_image_page(pdf: pikepdf.Pdf, path: str, index: int) -> tuple[pikepdf.Page, int]:
    """The page, which shows the image as a viewer would, and the bytes that it holds."""
    header = read_header(path, index)
    with undecoded(path, index) as image:
        stored = _as_stored(image)
    data, entries = stored or _losslessly(open_image(path, index))
    turn = header.turn if stored else 0
    width, height = header.stored_size if stored else header.size
    picture = pdf.make_stream(
        data, Type=Name.XObject, Subtype=Name.Image, Width=width, Height=height, **entries
    )
    scale = min(72 / (header.dpi or DPI), MAX_SIDE / max(header.size))
    across, down = (round(side * scale, 3) for side in header.size[:: -1 if turn % 180 else 1])
    page = Dictionary(
        Type=Name.Page,
        MediaBox=[0, 0, across, down],
        Rotate=turn,
        Resources=Dictionary(XObject=Dictionary(Scan=picture)),
        Contents=pdf.make_stream(b"q %f 0 0 %f 0 0 cm /Scan Do Q" % (across, down)),
    )
    target = pikepdf.Page(pdf.make_indirect(page))
    pdf.pages.append(target)
    return target, len(data)


def _as_stored(image: Any) -> _Embedded | None:
    has_exif = image.format == "TIFF" or "exif" in image.info
    if image.has_transparency_data or (
        has_exif and image.getexif().get(_TAGS.Orientation) in _MIRRORING
    ):
        return None
    if image.format == "TIFF":
        return _fax(image)
    if image.format not in ("PNG", "JPEG", "MPO", "JPEG2000"):
        return None
    image.fp.seek(0)
    data = image.fp.read()
    if image.format == "PNG":
        return _png(data)
    if image.format == "JPEG2000":
        return (data, {"Filter": Name.JPXDecode}) if image.mode in ("L", "RGB") else None
    entries = {"Filter": Name.DCTDecode, "ColorSpace": _SPACES[image.mode], "BitsPerComponent": 8}
    is_inverted = image.mode == "CMYK" and "adobe" in image.info
    return data, entries | ({"Decode": [1, 0] * 4} if is_inverted else {})


def _fax(image: Any) -> _Embedded | None:
    """Group 4 in one strip, as most scanners write black and white."""
    tags = image.tag_v2
    strips = tags.get(_TAGS.StripOffsets, ())
    is_plain = tags.get(_TAGS.FillOrder, 1) == 1 and _TAGS.StripByteCounts in tags
    if image.info.get("compression") != "group4" or len(strips) != 1 or not is_plain:
        return None
    image.fp.seek(strips[0])
    parameters = Dictionary(
        K=-1,
        Columns=tags[_TAGS.ImageWidth],
        Rows=tags[_TAGS.ImageLength],
        BlackIs1=tags.get(_TAGS.PhotometricInterpretation) == 1,
    )
    entries = {"Filter": Name.CCITTFaxDecode, "DecodeParms": parameters}
    data = image.fp.read(tags[_TAGS.StripByteCounts][0])
    return data, entries | {"ColorSpace": Name.DeviceGray, "BitsPerComponent": 1}


def _png(data: bytes) -> _Embedded | None:
    """PDF's Flate filter knows PNG's predictors."""
    width, _, depth, kind, _, _, is_interlaced = struct.unpack_from(">IIBBBBB", data, 16)
    if is_interlaced or depth > 8:
        return None
    chunks = list(_chunks(data))
    space: Any = Name.DeviceRGB if kind == 2 else Name.DeviceGray
    if kind == 3:
        palette = dict(chunks)[b"PLTE"]
        space = Array([Name.Indexed, Name.DeviceRGB, len(palette) // 3 - 1, palette])
    colours = 3 if kind == 2 else 1
    parameters = Dictionary(Predictor=15, Colors=colours, BitsPerComponent=depth, Columns=width)
    entries = {"Filter": Name.FlateDecode, "DecodeParms": parameters}
    pixels = b"".join(content for name, content in chunks if name == b"IDAT")
    return pixels, entries | {"ColorSpace": space, "BitsPerComponent": depth}


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 8
    while start + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, start)
        yield name, png[start + 8 : start + 8 + length]
        start += length + 12


def _losslessly(image: Image.Image) -> _Embedded:
    if image.mode == "L" and not any(image.histogram()[1:255]):
        image = image.convert("1")
    image.save(encoded := io.BytesIO(), "PNG", compress_level=3)
    embedded = _png(encoded.getvalue())
    assert embedded
    return embedded
