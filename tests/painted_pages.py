"""Pages of painted lines, with a stand-in finder that knows them by their paper."""

import io

import numpy as np
import pikepdf
from PIL import Image

from crnn.pages.layout import Layout, Region, TextLine, corners
from tests.painted import SYMBOL_WIDTH, paint

BACKDROP, SCALE, MARGIN, PITCH = 170, 2, 48, 32
HEIGHT, WIDTH = 8 * SCALE, SYMBOL_WIDTH * SCALE
"""Of a symbol."""


def painted_page(lines, size=(640, 400), direction="ltr"):
    """An empty line parts paragraphs."""
    page = Image.new("L", size, BACKDROP)
    for row, text in enumerate(lines):
        if text:
            line = paint(text, direction)
            page.paste(line.resize((len(text) * WIDTH, HEIGHT), Image.NEAREST), box(row, 0, 0)[:2])
    return page


def box(row, start, end):
    """Of some symbols of a row."""
    top = MARGIN + row * PITCH
    return MARGIN + start * WIDTH, top, MARGIN + end * WIDTH, top + HEIGHT


def find_painted(image, direction):
    is_line = np.abs(np.asarray(image.convert("L"), int) - BACKDROP) > 42
    edges = np.flatnonzero(np.diff(is_line.any(axis=1), prepend=False, append=False))
    paragraphs, last = [], -np.inf
    for number, (top, bottom) in enumerate(edges.reshape(-1, 2).tolist(), start=1):
        left, right = np.flatnonzero(is_line[top:bottom].any(axis=0))[[0, -1]].tolist()
        below = (bottom - top) // 4
        baseline = (left, bottom - below), (right + 1, bottom - below)
        outline = corners((left, top, right + 1, bottom))
        if top - last > 2 * (bottom - top):
            paragraphs.append([])
        paragraphs[-1].append(
            TextLine(f"l{number}", outline, baseline, (bottom - top - below, below))
        )
        last = bottom
    regions = (Region(f"r{n}", tuple(lines)) for n, lines in enumerate(paragraphs, start=1))
    return Layout(image.size, tuple(regions), direction)


def write_pdf(path, images, rotate=0, border=0, extra=b"", **saving):
    """Scans at 144 dpi, stored so that `rotate` shows them upright, inside a cropped-off border."""
    pdf = pikepdf.new()
    font = pikepdf.Dictionary(
        Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica
    )
    for shown in images:
        image = shown.rotate(rotate, expand=True)
        width, height = image.width / 2, image.height / 2
        page = pdf.add_blank_page(page_size=(width + 3 * border, height + 4 * border))
        page.CropBox = [border, 3 * border, border + width, 3 * border + height]
        page.Rotate = rotate
        scan = pdf.make_stream(
            image.tobytes(),
            Subtype=pikepdf.Name.Image,
            Width=image.width,
            Height=image.height,
            ColorSpace=pikepdf.Name.DeviceGray,
            BitsPerComponent=8,
        )
        page.Resources = pikepdf.Dictionary(XObject={"/S": scan}, Font={"/F": font})
        # Careless writers leave their transform behind them.
        place = b"%f 0 0 %f %d %d cm /S Do" % (width, height, border, 3 * border)
        page.Contents = pdf.make_stream(b"q " + place + b" Q " + extra + b" 2 0 0 2 9 9 cm")
    pdf.docinfo["/Title"] = "A scan"
    pdf.save(path, **saving)


def encoded(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def stacked(lines, direction="ltr"):
    """Texts or painted lines, one on another, as `tests.data.files.page_xml` marks them."""
    images = [paint(line, direction) if isinstance(line, str) else line for line in lines]
    page = Image.new("L", (max(image.width for image in images), 8 * len(images)), 255)
    for row, image in enumerate(images):
        page.paste(image, (0, 8 * row))
    return page
