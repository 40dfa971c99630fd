"""The `handwriting` style: script fonts, bent until no two letters are alike."""

from random import Random

import numpy as np
from PIL import Image

from crnn.data.synth.cropping import crop_from_page, upright, with_columns
from crnn.data.synth.glyphs import Type
from crnn.data.synth.noise import Field, texture
from crnn.data.synth.setting import Spacing, set_line
from crnn.data.synth.wear import on_paper, scan, soften
from crnn.lines import Pixels
from crnn.text import Direction


def render_handwriting(rng: Random, text: str, type_: Type, direction: Direction) -> Image.Image:
    line = write_line(rng, text, type_, direction)
    page = crop_from_page(rng, line, type_, "written", underline=rng.random() < 0.08)
    page = with_columns(page, text, rng.uniform(0.75, 1.4))
    ink = _inked(rng, page, type_.size)
    if rng.random() < 0.4:
        ink = _on_ruled_paper(rng, ink, type_.size)
    return scan(rng, upright(on_paper(rng, ink)), type_.size, odds=0.15)


def write_line(rng: Random, text: str, type_: Type, direction: Direction) -> Pixels:
    """As `set_line`, in one writer's hand."""
    spacing = Spacing(
        tracking=rng.triangular(-0.07, 0.1, -0.02),
        word=rng.triangular(1.1, 3, 1.4),
        wobble=rng.uniform(0.01, 0.06),
    )
    line = set_line(rng, text, type_, direction, spacing)
    return _bent(rng, np.pad(line, ((type_.size, type_.size), (0, 0))), type_)


def _bent(rng: Random, line: Pixels, type_: Type) -> Pixels:
    """Slant, letter height, pace and baseline drift along the line, and each stroke wavers."""
    size, (columns, rows) = type_.size, line.shape
    haste = rng.uniform(0.4, 1.3)

    def drift(grain: float, amount: float) -> Field:
        return texture(rng, (columns, 1), grain) * np.float32(amount * haste)

    def waver() -> Field:
        fine, coarse = (texture(rng, line.shape, grain) for grain in (4, 8))
        return (0.018 * fine + 0.04 * coarse) * np.float32(size * haste)

    rise: Field = np.arange(rows, dtype=np.float32) - type_.baseline
    slant = rng.triangular(-0.35, 0.65, 0.1) + drift(8, 0.09)
    across = np.arange(columns, dtype=np.float32)[:, None] + drift(20, 0.1 * size)
    across = across + slant * rise + waver()
    # Writers differ most in how large their small letters are beside the ascenders.
    height = np.abs(rise) / (0.75 * size) + 1e-6
    rise *= height ** np.float32(rng.triangular(-0.3, 0.15, -0.1))
    down = type_.baseline + rise * (1 + drift(8, 0.1)) + drift(20, 0.05 * size) + waver()
    bent = _sampled(line, across.clip(0, columns - 1.001), down.clip(0, rows - 1.001))
    inked = np.flatnonzero(bent.max(axis=1))
    return bent[inked[0] : inked[-1] + 1] if len(inked) else line


def _sampled(line: Pixels, across: Field, down: Field) -> Pixels:
    """Bilinear, since a pen's stroke is hardly wider than a pixel."""
    column, row = across.astype(np.int32), down.astype(np.int32)
    right, lower = across - column.astype(np.float32), down - row.astype(np.float32)
    flat, rows = line.ravel(), line.shape[1]
    at = column * rows + row
    near, far = (flat.take(i) * (1 - lower) + flat.take(i + 1) * lower for i in (at, at + rows))
    sampled: Pixels = (near + (far - near) * right).astype(np.uint8)
    return sampled


def _inked(rng: Random, page: Pixels, size: int) -> Field:
    """From a fine nib to a felt pen, with pressure that comes and goes."""
    ink = page.astype(np.float32) / page.max()
    pen = rng.choices(("fine", "plain", "broad"), (40, 45, 15))[0]
    if pen == "fine":  # Only the ridge of a stroke stands above its surroundings.
        ink = soften(ink)
        ink = (ink - rng.uniform(0.5, 0.9) * soften(soften(ink))).clip(0) * ink
    elif pen == "broad":
        ink = np.sqrt(soften(ink))
    ink *= ink.sum() / np.vdot(ink, ink)
    ink *= 1 + texture(rng, ink.shape, rng.choice((2, 4, 20))) * (0.28 * rng.random())
    inked: Field = ink.clip(0, 1)
    return inked


def _on_ruled_paper(rng: Random, ink: Field, size: int) -> Field:
    """With the printed line of a notebook or a form, near the foot of the letters."""
    columns, rows = ink.shape
    along = np.arange(columns, dtype=np.float32)[:, None]
    by_row = ink.sum(axis=0).cumsum()
    foot = by_row.searchsorted(0.85 * by_row[-1]) + size * rng.triangular(-0.05, 0.35, 0.08)
    middle = min(foot, rows - 1) + (along / columns - 0.5) * rng.gauss(0, 0.08 * size)
    reach = 0.5 + size * rng.uniform(0.01, 0.035)
    rule = (reach - np.abs(np.arange(rows) - middle)).clip(0, 1)
    kind = rng.choices(("solid", "broken", "squared"), (45, 45, 10))[0]
    if kind == "broken":  # From dots to dashes, which must not be read as stops and hyphens.
        period = size * rng.triangular(0.08, 0.4, 0.14)
        rule *= (along + rng.random() * period) % period < period * rng.uniform(0.3, 0.7)
    elif kind == "squared":
        period = size * rng.uniform(0.5, 1.2)
        rule = 0.5 * np.maximum(rule, (along + rng.random() * period) % period < 1.2)
    darkness = rng.uniform(0.2, 1.5)  # Above 1, the print is darker than the pen.
    ruled: Field = np.maximum(ink, rule * darkness, dtype=np.float32) / max(darkness, 1)
    return ruled
