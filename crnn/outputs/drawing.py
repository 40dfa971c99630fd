"""A page with its lines and their order drawn over it."""

import itertools

from PIL import Image, ImageDraw, ImageFont

from crnn.pages.layout import Layout

LONG_SIDE = 2000
COLOURS = ((0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0))
"""Regions take these in turn. They stay apart for people who are colour-blind."""


def drawn(image: Image.Image, layout: Layout) -> Image.Image:
    canvas = image.copy()
    canvas.thumbnail((LONG_SIDE, LONG_SIDE), Image.Resampling.BILINEAR, reducing_gap=1)
    canvas = canvas.convert("RGB")
    layout = layout.resized(canvas.size)
    draw, numbers = ImageDraw.Draw(canvas, "RGBA"), itertools.count(1)
    font = ImageFont.load_default(max(max(canvas.size) // 110, 11))
    labels = []
    for region, colour in zip(layout.regions, itertools.cycle(COLOURS)):
        for line, number in zip(region.lines, numbers, strict=False):
            if len(line.outline) > 2:
                outline = [_within(point, canvas.size) for point in line.outline]
                draw.polygon(outline, fill=(*colour, 45), outline=(*colour, 200))
                baseline = [_within(point, canvas.size) for point in line.baseline]
                if baseline:
                    draw.line(baseline, fill=(*colour, 220), width=2)
                start = (baseline or outline)[-1 if baseline and layout.direction == "rtl" else 0]
                labels.append((start, str(number), colour))
    # The numbers go last, so that no outline hides one.
    for (x, y), text, colour in labels:
        left, top, right, bottom = draw.textbbox((0, 0), text, font, "ls")
        x = x + 4 if layout.direction == "rtl" else x - right - 4
        x, y = min(max(x, 2), canvas.width - right - 2), max(y, 2 - top)
        draw.rectangle((x + left - 2, y + top - 2, x + right + 2, y + bottom + 2), colour)
        draw.text((x, y), text, "white", font, "ls")
    return canvas


def _within(point: tuple[float, float], size: tuple[int, int]) -> tuple[float, float]:
    return min(max(point[0], 0), size[0]), min(max(point[1], 0), size[1])
