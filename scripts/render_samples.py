"""Render data/samples and the manual's page with Pillow alone, owing nothing to the generator."""

import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import crnn
from crnn.data.synth.fonts import font_files
from crnn.outputs.drawing import drawn

FOLDER = Path(__file__).parent.parent / "data" / "samples"
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "page.png"
FACES = ("DejaVuSerif", "DejaVuSans", "STIXGeneral")
LINES = (
    "The morning ferry leaves the harbour at seven.",
    "She packed bread, cheese and a jar of plums.",
    "Our baker opens early on market days.",
    "A quiet fox crossed the frozen meadow.",
    "Please return the keys before you go home.",
    "The bridge was built in 1874 and still stands.",
    "Who left the garden gate open last night?",
    "Rain fell for three days, then the sky cleared.",
    "He measured the table twice and cut once.",
    "Seven wagons carried grain down to the mill.",
    "My brother keeps bees behind the old barn.",
    "There are 365 steps to the top of the tower.",
)


def draw_page(paths: dict[str, str]) -> None:
    """A heading, two columns and a table, scanned askew, with the lines that are found."""
    page = Image.new("L", (1000, 620), 250)
    draw = ImageDraw.Draw(page)
    body, bold = (ImageFont.truetype(paths[name], 24) for name in ("STIXGeneral", "STIXGeneralBol"))
    draw.text((500, 60), "The Island Gazette", 0, bold.font_variant(size=56), anchor="mm")
    draw.line((60, 105, 940, 105), 0, 2)
    for left, sentences in ((60, LINES[:6]), (530, LINES[6:])):
        for row, text in enumerate(textwrap.wrap(" ".join(sentences), 40)):
            draw.text((left, 125 + 32 * row), text, 0, body)
    draw.text(
        (500, 400), "Fares for the morning ferry, from the first of May", 0, bold, anchor="mm"
    )
    fares = (
        ("Adults", "single", "2.40"),
        ("Children", "single", "1.20"),
        ("Bicycles", "return", "0.85"),
    )
    for row, cells in enumerate(fares):
        for left, text in zip((270, 480, 680), cells, strict=True):
            draw.text((left, 440 + 40 * row), text, 0, body)
    page = page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor=250)
    drawn(page, crnn.load().read_page(page)).quantize(64).save(PICTURE, optimize=True)


def main() -> None:
    paths = {Path(path).stem: path for path in font_files("builtin")}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for index, text in enumerate(LINES):
        font = ImageFont.truetype(paths[FACES[index % len(FACES)]], 40)
        image = Image.new("L", (round(font.getlength(text)) + 20, 54), 255)
        ImageDraw.Draw(image).text((10, 38), text, 0, font, anchor="ls")
        image.save(FOLDER / f"line{index + 1:02}.png", optimize=True)
        (FOLDER / f"line{index + 1:02}.gt.txt").write_text(text + "\n", encoding="utf-8")
    draw_page(paths)


if __name__ == "__main__":
    main()
