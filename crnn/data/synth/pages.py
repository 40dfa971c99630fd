"""Pages composed from the line generator: newspapers, books, tables, receipts and screens."""

from collections.abc import Callable, Sequence
from random import Random
from typing import cast

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from crnn.data.sample import Sample
from crnn.data.synth.dataset import Rendering
from crnn.data.synth.noise import texture
from crnn.data.synth.sheet import Lettering, Sheet, lettering
from crnn.lines import Pixels
from crnn.pages.layout import Box
from crnn.pages.maps import Trace
from crnn.text import direction_of

SIZE = 640
TYPE_SIZE = 16


def compose_page(rng: Random, lines: Sequence[Sample]) -> tuple[Image.Image, list[Trace]]:
    """`lines` is a `SyntheticDataset`, which lends its words and fonts."""
    page = _Page(rng, lines)
    kind = rng.choices(("prose", "tables", "receipt", "crop", "picture"), (46, 15, 20, 14, 5))[0]
    if kind == "crop":  # A few lines, with nothing around them.
        left, top = rng.uniform(20, 200), rng.uniform(250, 300)
        page.prose((left, top, SIZE - left, top + TYPE_SIZE * rng.choice((2, 2, 2, 3.5, 6))))
    elif kind == "picture":
        page.picture((0, 0, SIZE, SIZE))
    elif kind == "receipt":
        width = rng.uniform(300, 560)
        page.receipt(((SIZE - width) / 2, 10, (SIZE + width) / 2, SIZE))
    else:
        page.bands(table_share=0.8 if kind == "tables" else 0.06)
    return page.printed()


class _Page(Sheet):
    def __init__(self, rng: Random, lines: Sequence[Sample]) -> None:
        super().__init__(rng, SIZE, SIZE)
        self._lines = lines
        self._by_hand = rng.random() < 0.2
        self._line = self._any_line()
        self._side = int(direction_of([self._line.text]) == "rtl")
        self._body = lettering(rng, self._line, TYPE_SIZE, self._by_hand, rng.random() < 0.1)
        if rng.random() < (0.5 if self._by_hand else 0.1):
            self._body = self._body.paler(rng.uniform(0.25, 0.7))
        self._pitch = TYPE_SIZE * rng.choice((rng.uniform(0.85, 1.35), rng.uniform(1.1, 2)))
        self._on_a_form = rng.random() < (0.35 if self._by_hand else 0.04)
        self._panels: list[Box] = []

    def _any_line(self) -> Rendering:
        drawn = (self._lines[self.rng.randrange(len(self._lines))] for _ in range(2))
        return cast(Rendering, max(drawn, key=lambda sample: len(sample.text)).image)

    def _other_letters(self, least: float, most: float) -> Lettering:
        size = TYPE_SIZE * least * (most / least) ** self.rng.random() ** 2
        return lettering(self.rng, self._any_line(), size, False, self.rng.random() < 0.4)

    def bands(self, table_share: float) -> None:
        rng = self.rng
        left, top = rng.uniform(5, 70), rng.uniform(5, 60)
        while top < SIZE - 40:
            if rng.random() < 0.5:
                top = self.heading(left, SIZE - left, top, most=4.5)
            bottom = min(top + rng.uniform(120, 700), SIZE - 5)
            if rng.random() < table_share:
                self.table((left, top, SIZE - left, bottom))
            else:
                self.columns((left, top, SIZE - left, bottom))
            top = bottom + rng.uniform(0, 25)
            if rng.random() < 0.25:
                self.rule(left, top, SIZE - left, top + rng.choice((1, 1, 2, 5)))
                top += 8

    def heading(self, left: float, right: float, top: float, most: float) -> float:
        letters = self._other_letters(1, most)
        words = self.fitting(letters, (right - left) * self.rng.uniform(0.3, 1))
        words = letters.figures[:1] if self.rng.random() < 0.2 else words
        row = top + 1.15 * letters.size
        start, end = self.write(
            letters, words, (left, right), row, self.rng.choice((0, 0.5, 0.5, 1))
        )
        if self.rng.random() < 0.15:
            self.rule(start, row + 3, end, row + 4)
        elif self.rng.random() < 0.12:
            self._panels.append((left, top, right, row + 0.4 * letters.size))
        return row + letters.size * self.rng.uniform(0.4, 1)

    def columns(self, box: Box) -> None:
        rng, (left, top, right, bottom) = self.rng, box
        count = rng.choices((1, 2, 3), (25, 50, 25))[0]
        gutter = self._body.space + TYPE_SIZE * (0.4 + 2.2 * rng.random() ** 2.5 + self._by_hand)
        shares = np.cumsum([0] + [rng.choice((1, 1, rng.uniform(0.5, 1))) for _ in range(count)])
        edges = left + shares / shares[-1] * (right - left + gutter)
        is_ruled, is_level = rng.random() < 0.3, rng.random() < 0.6
        for start, end in zip(edges, edges[1:] - gutter, strict=False):
            self.prose((start, top + (0 if is_level else rng.uniform(0, 14)), end, bottom))
            if is_ruled and end < right - 1:
                self.rule(end + gutter / 2, top, end + gutter / 2 + 1, bottom)

    def prose(self, box: Box) -> None:
        rng, letters, (left, top, right, bottom) = self.rng, self._body, box
        align = rng.choices((None, self._side, 0.5), (10 if self._by_hand else 62, 33, 5))[0]
        indent, is_first = rng.choice((0, 1, 1.5, 3)) * TYPE_SIZE, False
        dash = rng.choice((0, 3, 3, 5))
        while top + 1.4 * TYPE_SIZE < bottom:
            if is_first and bottom - top > 110 and (chance := rng.random()) < 0.22:
                if chance < 0.14:
                    top = self.heading(left, right, top, most=1.8)
                else:
                    end = rng.uniform(top + 50, min(top + 220, bottom))
                    self.picture((left, top + 5, right, end))
                    top = end + 4
                    continue
            span = (
                left + indent * is_first * (1 - self._side),
                right - indent * is_first * self._side,
            )
            is_first = rng.random() < 0.16  # The next line is, if this one ends its paragraph.
            room = (span[1] - span[0]) * (rng.uniform(0.1, 0.9) if is_first else 1)
            side = self._side if is_first and align is None else align
            self.write(letters, self.fitting(letters, room), span, top + TYPE_SIZE, side)
            if self._on_a_form:
                self.rule(left, top + TYPE_SIZE + 1, right, top + TYPE_SIZE + 2, dash)
            top += self._pitch * (1 + (is_first and not indent) * rng.random())

    def table(self, box: Box) -> None:
        rng, letters, (left, top, right, bottom) = self.rng, self._body, box
        are_words = [rng.random() < 0.45 for _ in range(rng.randint(2, 10 - 2 * self._by_hand))]
        shares = np.cumsum([0] + [rng.uniform(1.5, 4) if is_word else 1 for is_word in are_words])
        edges = left + shares / shares[-1] * (right - left)
        across, down = rng.random() < 0.4, rng.random() < 0.6
        pitch, pad = (
            max(self._pitch, 1.45 * TYPE_SIZE * across),
            TYPE_SIZE * (rng.uniform(0.2, 0.5) if down else 0.8),
        )
        filled = rng.choice((0.4, 0.85, 1))
        for row in np.arange(top, bottom - pitch, pitch):
            for start, end, is_word in zip(edges + pad, edges[1:] - pad, are_words, strict=False):
                cell = self.fitting(letters, (end - start) * min(rng.uniform(0.3, 1.5), 1))
                cell = cell if is_word else [rng.choice(letters.figures)]
                if rng.random() < filled and cell and cell[0].shape[1] <= end - start:
                    baseline = row + pitch / 2 + 0.3 * TYPE_SIZE
                    self.write(letters, cell, (start, end), baseline, int(not is_word))
            if across:
                self.rule(left, row, right, row + 1)
        for edge in edges if down else ():
            self.rule(edge, top, edge + 1, bottom)

    def receipt(self, box: Box) -> None:
        rng, (left, top, right, bottom) = self.rng, box
        letters = lettering(rng, self._line, TYPE_SIZE, False, capitals=rng.random() < 0.65)
        pitch = TYPE_SIZE * rng.uniform(0.95, 1.5)
        while top < bottom - 2 * pitch:
            part = rng.choices(("centred", "items", "rule", "title", "code"), (20, 38, 27, 10, 5))[
                0
            ]
            if part == "title":
                top = self.heading(left, right, top, most=2)
            elif part == "code":
                self.paste(
                    _bars(rng, 45, round((right - left) * 0.6)), round(left + 50), round(top + 8)
                )
                top += 60
            elif part == "rule":
                dash = rng.choice((0, 4, 7, 10))
                for row in (top + pitch / 2, top + pitch / 2 + 4)[: rng.choice((1, 1, 2))]:
                    self.rule(left, row, right, row + rng.choice((1, 2)), dash)
                top += pitch * rng.choice((1, 1, 2))
            else:
                stops = sorted(rng.sample((0.5, 0.62, 0.75, 0.87), rng.randint(0, 2)), reverse=True)
                for _ in range(rng.randint(1, 5)):
                    top += pitch
                    if part == "items":
                        self._item(letters, (left, right), top - 0.2 * pitch, [1, *stops])
                    else:
                        words = self.fitting(letters, (right - left) * rng.uniform(0.2, 1))
                        self.write(letters, words, (left, right), top - 0.2 * pitch, 0.5)

    def _item(
        self, letters: Lettering, span: tuple[float, float], row: float, stops: list[float]
    ) -> None:
        """Figures that end at the stops, from the right, and a name in what is left."""
        left, free = span
        for stop in stops:
            if (end := left + stop * (span[1] - left)) <= free:
                figure = [self.rng.choice(letters.figures)]
                free = self.write(letters, figure, (left, end), row, 1)[0] - 1.5 * TYPE_SIZE
        words = self.fitting(letters, max(free - left, 0) * self.rng.uniform(0.25, 1))
        self.write(letters, words, (left, free), row, 0)

    def picture(self, box: Box) -> None:
        left, top, right, bottom = map(round, box)
        draw: Callable[[Random, int, int], Pixels] = self.rng.choice((_photograph, _drawing))
        self.paste(draw(self.rng, bottom - top, right - left), left, top)

    def printed(self) -> tuple[Image.Image, list[Trace]]:
        rng = self.rng
        if self._by_hand and rng.random() < 0.5:  # Ruled or squared paper.
            step, level = max(round(self._pitch / rng.choice((1, 1, 2))), 5), rng.randint(30, 120)
            for lines in (self.ink, self.ink.T)[: rng.choice((1, 2))]:
                ruled = lines[rng.randrange(step) :: step]
                np.maximum(ruled, level, out=ruled)
        ink = (self.ink / np.float32(255)) ** np.float32(rng.uniform(0.5, 1.3))
        if rng.random() < 0.5:
            ink *= (
                1 + rng.uniform(0, 0.3) * texture(rng, ink.shape, rng.choice((0.7, 4, 20)))
            ).clip(0.3, 1)
        traces = self.traces
        if (
            chance := rng.random()
        ) < 0.3:  # The other side shows through, at times on a blank page.
            blur = ImageFilter.GaussianBlur(rng.uniform(0, 1.2))
            back = np.asarray(Image.fromarray(self.ink[:, ::-1]).filter(blur)) / np.float32(255)
            back = np.roll(back, rng.randrange(40), axis=0) * np.float32(rng.uniform(0.04, 0.2))
            ink, traces = (np.maximum(ink, back), traces) if chance > 0.09 else (back * 0.65, [])
        for left, top, right, bottom in self._panels if traces else ():
            panel = ink[round(top) : round(bottom), round(left) : round(right)]
            panel[:] = rng.uniform(0.6, 1) * (1 - panel)
        for _ in range(rng.choice((0, 0, 10, 80))):
            row, column = rng.randrange(SIZE), rng.randrange(SIZE)
            ink[row : row + rng.randint(1, 3), column : column + rng.randint(1, 3)] = rng.random()
        image = Image.fromarray(ink)
        for _ in range(rng.choice((0, 0, 0, 3))):  # Blots, and the holes of a binder.
            left, top, width = rng.randrange(SIZE), rng.randrange(SIZE), rng.uniform(5, 25)
            box = left, top, left + width, top + width * rng.uniform(0.8, 1.3)
            if not self.ink[top : round(box[3]), left : round(box[2])].any():
                ImageDraw.Draw(image).ellipse(box, 1.0)
        ink = np.asarray(image)
        paper = rng.triangular(170, 255, 255)
        return Image.fromarray((paper * (1 - ink * rng.uniform(0.6, 1))).astype(np.uint8)), traces


def _photograph(rng: Random, rows: int, columns: int) -> Pixels:
    shape = rows, columns
    tone = (
        texture(rng, shape, 20)
        + (4 * texture(rng, shape, rng.choice((4, 20)))).clip(-1, 1) * rng.random()
    )
    tone += texture(rng, shape, rng.choice((0.7, 2, 4))) * rng.random()
    if rng.random() < 0.4:  # Engraved, or screened.
        down, across = np.ogrid[:rows, :columns]
        hatch = np.sin(down * rng.uniform(0, 1.5) + across * rng.uniform(-1.5, 1.5) + 2 * tone)
        tone[:] = 4 * (hatch + tone / 2)
    pixels: Pixels = (128 + 60 * tone).clip(0, 255).astype(np.uint8)
    return pixels


def _drawing(rng: Random, rows: int, columns: int) -> Pixels:
    image = Image.new("L", (columns, rows))
    draw = ImageDraw.Draw(image)
    for _ in range(rng.randint(4, 30)):
        left, top, reach = rng.randrange(columns), rng.randrange(rows), rng.uniform(25, 200)
        box = left, top, left + reach, top + reach * rng.uniform(0.3, 1.5)
        width, fill = rng.randint(1, 4), rng.choice((None, None, rng.randrange(255)))
        if rng.random() < 0.33:
            draw.line(box, 255, width)
        else:
            rng.choice((draw.ellipse, draw.rectangle))(box, fill, 255, width)
    return np.asarray(image)


def _bars(rng: Random, rows: int, columns: int) -> Pixels:
    return np.tile((texture(rng, (columns, 1), 0.7).T > 0) * np.uint8(255), (rows, 1))
