"""The `clean`, `print` and `receipt` styles: lines of books, typescripts, screens and tills."""

from random import Random

from PIL import Image

from crnn.data.synth.cropping import crop_from_page, ink_rows, upright, with_columns, with_margins
from crnn.data.synth.glyphs import Type
from crnn.data.synth.setting import Spacing, set_line
from crnn.data.synth.wear import dotted, faded, impress, on_paper, on_screen, scan
from crnn.text import Direction


def render_clean(rng: Random, text: str, type_: Type, direction: Direction) -> Image.Image:
    spacing = Spacing(tracking=rng.uniform(-0.01, 0.03), word=rng.uniform(0.9, 1.4))
    line = set_line(rng, text, type_, direction, spacing)
    top, bottom = ink_rows(line, type_, tight=False)
    above, below, left, right = (round(type_.size * rng.uniform(0.03, 0.3)) for _ in range(4))
    return upright(~with_margins(line, top - above, bottom + below, left, right))


def render_print(
    rng: Random, text: str, type_: Type, direction: Direction, typed: bool
) -> Image.Image:
    line = set_line(rng, text, type_, direction, _typed(rng) if typed else _typeset(rng))
    underline = rng.random() < (0.07 if typed else 0.03) and "_" not in text
    page = crop_from_page(rng, line, type_, "typed" if typed else "typeset", underline)
    cut = rng.uniform(0.68, 1.08 if typed else 1.18) if rng.random() < 0.45 else 1
    page = with_columns(page, text, cut)
    device = rng.choices(("press", "till", "screen"), (84, 8, 8) if typed else (86, 3, 11))[0]
    if device == "screen":
        return on_screen(rng, upright(page), type_.size)
    if device == "till":
        page = dotted(rng, page, type_.size)
    grey = on_paper(rng, impress(rng, page, type_.size, typed))
    return scan(rng, upright(~grey if rng.random() < 0.03 else grey), type_.size, odds=0.25)


def render_receipt(rng: Random, text: str, type_: Type, direction: Direction) -> Image.Image:
    spacing = Spacing(tracking=rng.triangular(-0.03, 0.15, 0), word=rng.choice((1, 1, 1, 1.5, 3)))
    line = set_line(rng, text, type_, direction, spacing)
    page = crop_from_page(rng, line, type_, "typeset", underline=rng.random() < 0.05)
    if rng.random() < 0.55:
        page = dotted(rng, page, type_.size)
    page = with_columns(page, text, rng.triangular(0.5, 1.25, 0.9))
    ink = faded(rng, impress(rng, page, type_.size, typed=False))
    return scan(rng, upright(on_paper(rng, ink)), type_.size, odds=0.6)


def _typeset(rng: Random) -> Spacing:
    spaced_out = rng.random() < 0.04
    return Spacing(
        tracking=rng.uniform(0.08, 0.25) if spaced_out else rng.triangular(-0.035, 0.06, 0),
        word=rng.uniform(1.5, 3.5) if rng.random() < 0.15 else rng.uniform(0.75, 1.5),
        sentence=2 if rng.random() < 0.15 else 1,
        stop=rng.uniform(0.05, 0.2) if rng.random() < 0.2 else 0,
        wobble=rng.uniform(0.02, 0.035) if rng.random() < 0.15 else 0,
        small_capitals=rng.random() < 0.5,
    )


def _typed(rng: Random) -> Spacing:
    return Spacing(
        tracking=rng.triangular(-0.11, 0.06, -0.03),
        word=2 if rng.random() < 0.04 else 1,
        sentence=rng.choices((1, 2, 3, 5), (40, 45, 12, 3))[0],
        wobble=rng.uniform(0.015, 0.055) if rng.random() < 0.75 else 0,
        typed=True,
    )
