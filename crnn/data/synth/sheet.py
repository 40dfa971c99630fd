"""A sheet on which words and rules are laid, and which remembers where its lines are."""

from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from crnn.data.synth.cropping import paste
from crnn.data.synth.dataset import Rendering
from crnn.data.synth.glyphs import type_of
from crnn.data.synth.handwriting import write_line
from crnn.data.synth.scripts import is_east_asian, is_invisible
from crnn.data.synth.setting import Spacing, set_line
from crnn.lines import Pixels
from crnn.pages.maps import Trace

_FIGURES = "0123456789.,:/-"


class Lettering(NamedTuple):
    """A few words in one font and size. The finder does not read, so they may repeat."""

    words: list[Pixels]
    """Each is [rows, columns]."""
    figures: list[Pixels]
    size: float
    baseline: int
    ascent: float
    space: float

    def paler(self, strength: float) -> "Lettering":
        """As a pencil or a fine pen is beside the printed rules of a form."""
        words, figures = (
            [(ink * strength).astype(np.uint8) for ink in inks]
            for inks in (self.words, self.figures)
        )
        return self._replace(words=words, figures=figures)


def lettering(
    rng: Random, line: Rendering, size: float, by_hand: bool, capitals: bool
) -> Lettering:
    type_ = type_of(line.face, line.size)
    text = line.text.upper() if capitals and type_.shows(line.text.upper()) else line.text
    is_unspaced = sum(map(is_east_asian, text)) > len(text) / 2
    words = [text[at : at + 2] for at in range(0, len(text), 2)] if is_unspaced else text.split()
    words = [word[:14] for word in words if not all(map(is_invisible, word[:14]))]
    figures = [_figure(rng) for _ in range(4 * type_.shows(_FIGURES))]
    scale, width = size / line.size, rng.triangular(0.7, 1.4, 1)
    spacing = Spacing(tracking=rng.uniform(0.1, 0.3) if rng.random() < 0.06 else 0)

    def inked(word: str) -> Pixels:
        setting = rng, word, type_, line.direction
        ink = Image.fromarray((write_line(*setting) if by_hand else set_line(*setting, spacing)).T)
        columns = max(round(ink.width * scale * width), 1)
        return np.asarray(
            ink.resize((columns, round(ink.height * scale)), Image.Resampling.BILINEAR)
        )

    space = 0.6 if line.face.monospaced or by_hand or spacing.tracking else 0.28
    space *= rng.uniform(0.8, 2) if by_hand else 1
    inks = [inked(word) for word in words[:10]]
    return Lettering(
        inks,
        [inked(figure) for figure in figures] or inks,
        size,
        baseline=round(type_.baseline * scale),
        ascent=(type_.baseline - type_.top) * scale,
        space=size * width * (0.05 if is_unspaced else space),
    )


def _figure(rng: Random) -> str:
    number = rng.randrange(10 ** rng.choice((1, 1, 2, 3)))
    return rng.choice((f"{number}", f"{number}", f"{number}.{rng.randrange(100):02}", f"{number}."))


class Sheet:
    def __init__(self, rng: Random, width: int, height: int) -> None:
        self.rng = rng
        self.ink = np.zeros((height, width), np.uint8)
        self.traces: list[Trace] = []

    def fitting(self, letters: Lettering, room: float) -> list[Pixels]:
        """Words that fill the room as far as they can."""
        words: list[Pixels] = []
        for word in self.rng.choices(letters.words, k=int(3 * room / letters.size) + 3):
            if word.shape[1] <= room:
                words.append(word)
                room -= word.shape[1] + letters.space
        return words

    def write(
        self,
        letters: Lettering,
        words: list[Pixels],
        span: tuple[float, float],
        row: float,
        align: float | None,
    ) -> tuple[float, float]:
        """Gives the line's ends. `align` is 0 for left, 1 for right and None for both."""
        if not words:
            return span[0], span[0]
        gaps, inked = len(words) - 1, sum(word.shape[1] for word in words)
        space = letters.space
        if align is None and gaps:
            space = min((span[1] - span[0] - inked) / gaps, 1.3 * letters.size)
        length = inked + gaps * space
        pen = start = span[0] + (span[1] - span[0] - length) * (align or 0)
        for word in words:
            self.paste(word, round(pen), round(row) - letters.baseline)
            pen += word.shape[1] + space
        baseline = np.array([[start, round(row)], [start + length, round(row)]], np.float64)
        # As people outline lines: with room for accents, and a little below the descenders.
        above, below = letters.ascent + 0.24 * letters.size, 1.12 * letters.size - letters.ascent
        self.traces.append(Trace(baseline, above, below))
        return start, start + length

    def paste(self, ink: Pixels, column: int, row: int) -> None:
        paste(self.ink, ink, row, column)

    def rule(self, left: float, top: float, right: float, bottom: float, dash: int = 0) -> None:
        rule = np.full((max(round(bottom - top), 1), max(round(right - left), 1)), 230, np.uint8)
        if dash:
            rule[:, np.arange(rule.shape[1]) % dash >= dash * self.rng.uniform(0.3, 0.8)] = 0
        self.paste(rule, round(left), round(top))
