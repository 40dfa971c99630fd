"""The pages among the sweep's inputs, set with Pillow alone and not by our own generator."""

import functools
import math
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

A4 = (2480, 3508)
"""At 300 dpi."""
PROSE = (
    "The morning ferry leaves the harbour at seven, and the people who work on the islands stand "
    "along its rail with their collars turned up. Nobody speaks until the lighthouse has passed. "
    "In winter the crossing takes nearly two hours, and the last boat returns with the post."
)


@functools.cache
def word_image(word: str, size: int) -> Image.Image:
    font = ImageFont.load_default(size)
    image = Image.new("L", (round(font.getlength(word + " ")), round(1.25 * size)), 240)
    ImageDraw.Draw(image).text((0, 0), word, 30, font)
    return image


def set_column(page: Image.Image, corner: tuple[int, int], width: int, size: int, rows: int) -> str:
    draw, text = random.Random(str((corner, width))), ""
    for row in range(rows):
        pen, words = 0, []
        while pen + (image := word_image(word := draw.choice(PROSE.split()), size)).width < width:
            page.paste(image, (corner[0] + pen, corner[1] + round(1.35 * size * row)))
            pen += image.width
            words.append(word)
        text += " ".join(words) + "\n"
    return text


def scanned(page: Image.Image) -> Image.Image:
    """A little askew, and with grain."""
    tile = np.random.default_rng(0).integers(0, 14, (256, 256), np.uint8)
    grain = np.tile(tile, (page.height // 256 + 1, page.width // 256 + 1))
    turned = page.rotate(0.6, fillcolor=240)
    return ImageChops.subtract(turned, Image.fromarray(grain[: page.height, : page.width]))


def scans(count: int, scale: int = 1) -> Iterator[tuple[Image.Image, str]]:
    for number in range(count):
        page = Image.new("L", (scale * A4[0], scale * A4[1]), 240)
        text = set_column(page, (scale * 300, scale * 250 + number), scale * 1800, scale * 44, 50)
        yield scanned(page), text


def write_scans(folder: Path, count: int) -> None:
    for number, (page, text) in enumerate(scans(count)):
        page.save(folder / f"{number}.jpg", dpi=(300, 300))
        (folder / f"{number}.txt").write_text(text, "utf-8")


def write_pdf(folder: Path, count: int) -> None:
    first, *others = (page for page, _ in scans(count))
    first.save(folder / "book.pdf", save_all=True, append_images=others, resolution=300)


def write_tiff(folder: Path, count: int) -> None:
    first, *others = (page.convert("1", dither=Image.Dither.NONE) for page, _ in scans(count))
    first.save(folder / "book.tif", save_all=True, append_images=others, compression="group4")


def write_colour(folder: Path, count: int) -> None:
    ((page, _),) = scans(1, scale=2)
    page = ImageOps.colorize(page, "navy", "wheat")
    for number in range(count):
        page.save(folder / f"{number}.jpg", dpi=(600, 600), quality=90)


def write_broadsheet(folder: Path, count: int) -> None:
    columns = round(math.sqrt(count / 16))
    rows = math.ceil(count / columns)
    page = Image.new("L", (200 + 660 * columns, 200 + 41 * rows), 240)
    texts = (set_column(page, (100 + 660 * at, 100), 630, 30, rows) for at in range(columns))
    (folder / "sheet.txt").write_text("".join(texts), "utf-8")
    scanned(page).save(folder / "sheet.jpg", dpi=(300, 300))


def write_blank(folder: Path, count: int) -> None:
    page = ImageOps.colorize(scanned(Image.new("L", A4, 240)), "black", "ivory")
    for number in range(count):
        page.save(folder / f"{number}.jpg", dpi=(300, 300))


def write_photographs(folder: Path, count: int) -> None:
    """Noise with detail at every scale, as foliage has."""
    draw, picture = np.random.default_rng(0), Image.new("RGB", (4, 3), "grey")
    for side in (4, 16, 64, 250, 1000):
        noise = Image.fromarray(draw.integers(0, 256, (3 * side, 4 * side, 3), np.uint8))
        picture = Image.blend(picture.resize(noise.size), noise, 1.5 * side**-0.4)
    for number in range(count):
        picture.save(folder / f"{number}.jpg", quality=90)


WRITERS = {
    "scans": write_scans,
    "pdf": write_pdf,
    "tiff": write_tiff,
    "colour": write_colour,
    "broadsheet": write_broadsheet,
    "blank": write_blank,
    "photograph": write_photographs,
}
