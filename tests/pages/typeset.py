"""Pages set with Pillow alone, so that the finder is not tested on its own generator."""

import textwrap

from PIL import Image, ImageDraw, ImageFont

from crnn.data.synth.fonts import font_files

PROSE = (
    "The morning ferry leaves the harbour at seven, and the people who work on the islands stand "
    "along its rail with their collars turned up. Nobody speaks until the lighthouse has passed. "
    "Then the baker opens his basket, the teacher marks her papers, and the doctor sleeps on a "
    "coil of rope. In winter the crossing takes nearly two hours. When the wind is from the north "
    "the captain keeps close to the shore, where the water is shallow and the seals lie on the "
    "rocks. Visitors ask whether it is always so cold, and are told that it is usually colder. "
    "The last boat returns at five with the post, the empty churns and whoever has not missed it."
)


def font(size, name="STIXGeneral.ttf"):
    return ImageFont.truetype(next(f for f in font_files("builtin") if f.endswith(name)), size)


def set_column(page, left, top, width, text=PROSE, size=22, symbols=42):
    """Justified. Gives each line's text and box."""
    draw, face, lines = ImageDraw.Draw(page), font(size), []
    for number, line in enumerate(textwrap.wrap(text, symbols)):
        words, row = line.split(), top + number * round(1.25 * size)
        inked = sum(map(face.getlength, words))
        space, pen = min((width - inked) / max(len(words) - 1, 1), 0.7 * size), left
        for word in words:
            draw.text((pen, row), word, 0, face)
            pen += face.getlength(word) + space
        lines.append((line, (left, row, pen - space, row + 1.2 * size)))
    return lines


def two_columns(gutter=22):
    """A heading over two columns, and their lines in reading order."""
    page = Image.new("L", (960, 720), 245)
    ImageDraw.Draw(page).text((200, 40), "Notes on the Island Ferry", 0, font(48))
    lines = [("Notes on the Island Ferry", (200, 45, 700, 100))]
    for left in (70, 470 + gutter):
        lines += set_column(page, left, 130, 400)
    return page, lines


def one_line(text="The morning ferry leaves the harbour at seven.", size=28):
    face = font(size)
    image = Image.new("L", (round(face.getlength(text)) + 12, round(1.3 * size)), 255)
    ImageDraw.Draw(image).text((6, 0), text, 0, face)
    return image
