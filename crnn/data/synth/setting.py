"""Setting a text in type: the place of each glyph in the line."""

import re
from random import Random
from typing import NamedTuple

import numpy as np

from crnn.data.synth.faces import LIGATURES
from crnn.data.synth.glyphs import Glyph, Type, kerning
from crnn.data.synth.scripts import is_typable, needs_shaping
from crnn.data.synth.typewriter import typebars
from crnn.lines import Pixels
from crnn.text import Direction, line_direction

# Looking up every pair is slow, and these are the ones that move by a pixel or more.
_KERNED = re.compile(r"(?=([AFLPTVWY][^ ]|[rvwy][.,]))")
_BEFORE_HIGH_STOP = re.compile(r"[^\W\d][;:?!](?: |$)")
_WORD = re.compile(r"[^\W\d_]{2,}")
_SENTENCE_END = re.compile(r"(?<=[.?!:;]) ")


class Spacing(NamedTuple):
    tracking: float = 0.0
    """Added between glyphs, as a share of the type size."""
    word: float = 1.0
    """The width of a space, relative to the font's own."""
    sentence: int = 1
    """Spaces after a stop. The label has one."""
    stop: float = 0.0
    """The thin space that older books have before ; : ? and !. The label has none."""
    wobble: float = 0.0
    """How far each glyph strays from its place, as a share of the type size."""
    typed: bool = False
    """At a fixed pitch, without kerning or ligatures."""
    small_capitals: bool = False
    """For the words that are in capitals. The label keeps those."""


def set_line(rng: Random, text: str, type_: Type, direction: Direction, spacing: Spacing) -> Pixels:
    """The line's ink as [columns, type_.rows], with no margin at either end."""
    text = _SENTENCE_END.sub(" " * spacing.sentence, text)
    base = line_direction(text, direction)
    if base or (not text.isascii() and any(map(needs_shaping, set(text)))):
        return type_.shaped(text.replace(" ", " " * max(1, round(spacing.word))), base or "ltr")

    if not spacing.typed and spacing.tracking < 0.03 and rng.random() < 0.6:
        for letters in type_.face.ligatures:
            if letters in text and type_.shows(LIGATURES[letters]):
                text = text.replace(letters, LIGATURES[letters])
    on_typewriter = spacing.typed and (text.isascii() or all(map(is_typable, text)))
    glyphs = typebars(rng, type_, text) if on_typewriter else type_.glyphs(text)
    space = Glyph(b"", 0, _space_width(glyphs[" "], type_.size, spacing)) if " " in text else None
    line = [space if space and symbol == " " else glyphs[symbol] for symbol in text]

    if spacing.small_capitals:
        keeps_initial = rng.random() < 0.65
        for word in _WORD.finditer(text):
            if all(map(str.isupper, word[0])):
                small = type_.small_capitals(word[0])
                for at in range(word.start() + keeps_initial, word.end()):
                    line[at] = small[text[at]]

    gaps = [spacing.tracking * type_.size] * len(text)
    if not spacing.typed and not type_.face.monospaced and rng.random() < 0.7:
        for match in _KERNED.finditer(text):
            gaps[match.start()] += kerning(type_, match[1])
    if spacing.stop:
        for match in _BEFORE_HIGH_STOP.finditer(text):
            gaps[match.start()] += spacing.stop * type_.size
    return _compose(rng, line, gaps, spacing.wobble * type_.size, type_.rows)


def _space_width(natural: Glyph, size: int, spacing: Spacing) -> float:
    """However tight the line, a space must stand out from the gaps between letters."""
    return max(natural.advance * spacing.word, size * (0.2 + 1.5 * max(spacing.tracking, 0)))


def _compose(rng: Random, line: list[Glyph], gaps: list[float], wobble: float, rows: int) -> Pixels:
    """Glyphs can overlap, so each goes to the first layer where its place is still free."""
    layers: list[bytearray] = []
    pen, random = rows + 0.5, rng.random  # Room for a first glyph that reaches back.
    for (ink, left, advance), gap in zip(line, gaps, strict=True):
        if ink:
            if wobble:
                start = int(pen + left + wobble * (random() - random())) * rows
                start += int(0.5 + rows + wobble * (random() - random()))
            else:
                start = int(pen + left) * rows
            for layer in layers:
                if len(layer) <= start:
                    layer += bytes(start - len(layer))
                    layer += ink
                    break
            else:
                layers.append(bytearray(max(start, 0)) + ink)
        pen += advance + gap
    columns = max(map(len, layers)) // rows + 1
    merged = np.zeros(columns * rows, np.uint8)
    for layer in layers:
        part = merged[: len(layer)]
        np.maximum(part, np.frombuffer(layer, np.uint8), out=part)
    first = int((merged > 0).argmax()) // rows
    return merged.reshape(columns, rows)[first:]
