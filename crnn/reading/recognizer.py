"""From images to text: in order, on several threads, in bounded memory."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from crnn.data.sample import ImageSource
from crnn.decoding.decoder import Decoder
from crnn.engines.batching import BATCH_SIZE, Engine, run_lines
from crnn.errors import CrnnError, ImageError
from crnn.images import ImageLike
from crnn.pages.layout import Layout
from crnn.reading.inputs import Inputs
from crnn.reading.page_reader import (
    NO_READING,
    CutPage,
    FindLines,
    LayoutMode,
    Page,
    PageOptions,
    PageReader,
    Piece,
)
from crnn.reading.sample_lines import cut_sample
from crnn.reading.scheduling import in_order
from crnn.reading.sources import PageSource, given_source, is_one_image
from crnn.results import Emissions, Positions, Span, Transcript
from crnn.spec import ModelSpec

BATCHES_PER_TASK = 32
"""Lines are sorted by width within a task, so more batches mean less padding but later output."""
TASK_BYTES = 24_000_000
"""The pixels and emissions that a thread gathers before it runs the network."""


@dataclass(frozen=True)
class Recognizer:
    spec: ModelSpec
    engine: Engine
    decoder: Decoder
    threads: int = 1
    batch_size: int = BATCH_SIZE
    finder: FindLines | None = None
    """Without one, every image is a line."""

    def read(
        self, images: Iterable[ImageLike] | ImageLike, layout: LayoutMode = "auto"
    ) -> list[Transcript]:
        """The best reading of each path, encoded image, PIL image or array. Raises ImageError.

        An image of several lines gives their texts with a line break between them.
        """
        given: Iterable[Any] = [images] if is_one_image(images) else images  # type: ignore[assignment]
        pages = self.pages(map(given_source, given), PageOptions(layout, words=False))
        return [
            _joined([best(line.readings) for line in _checked(page, f"image {index}: ").lines])
            for index, page in enumerate(pages)
        ]

    def read_page(self, image: ImageLike, layout: LayoutMode = "page") -> Layout:
        """One page's lines in reading order, with their text and words. Raises ImageError."""
        (page,) = self.pages([given_source(image)], PageOptions(layout))
        return _checked(page)

    def read_pages(
        self, path: str | os.PathLike[str], layout: LayoutMode = "page"
    ) -> Iterator[Layout]:
        """As `read_page`, for each page of a PDF or TIFF in turn, or for the lines of page XML."""
        return map(_checked, self.pages(Inputs([path]).sources(), PageOptions(layout)))

    def pages(self, sources: Iterable[PageSource], options: PageOptions) -> Iterator[Page]:
        """What each source holds, or its fault."""
        reader = self._reader(options)
        return self._stream(sources, reader.cut, self.decoder, reader.with_text)

    def readings(
        self, sources: Iterable[ImageSource], layout: LayoutMode = "auto"
    ) -> Iterator[list[Transcript] | ImageError]:
        """For each sample's image in turn, its readings with the best first, or why it has none."""
        return self._samples(sources, layout, self.decoder)

    def emissions(
        self, sources: Iterable[ImageSource], layout: LayoutMode = "auto"
    ) -> Iterator[Emissions | ImageError]:
        return self._samples(sources, layout, lambda emissions: emissions)

    def _reader(self, options: PageOptions) -> PageReader:
        if options.layout not in get_args(LayoutMode):
            raise CrnnError(f"the layout is auto, line or page, not {options.layout!r}")
        return PageReader(self.spec, self.finder, options)

    def _samples[Result](
        self,
        sources: Iterable[ImageSource],
        layout: LayoutMode,
        decode: Callable[[Emissions], Result],
    ) -> Iterator[Result | ImageError]:
        cut = partial(cut_sample, self._reader(PageOptions(layout)))

        def finish(cut: CutPage, decoded: dict[str, Result]) -> Result | ImageError:
            return next(iter(decoded.values())) if decoded else ImageError(cut.page.fault)

        return self._stream(sources, cut, decode, finish)

    def _stream[Item, Decoded, Result](
        self,
        items: Iterable[Item],
        cut: Callable[[Item], CutPage],
        decode: Callable[[Emissions], Decoded],
        finish: Callable[[CutPage, dict[str, Decoded]], Result],
    ) -> Iterator[Result]:
        """Each thread opens, cuts, runs and decodes its own images, so those stages overlap."""

        def work(task: list[Item]) -> tuple[list[Result], float]:
            pages, size = [], 0
            for page in map(cut, task):
                pages.append(page)
                size += page.pixels + sum(map(self._bytes, page.pieces.values()))
                if size >= TASK_BYTES:
                    break
            decoded = map(decode, self._run([at for page in pages for at in page.pieces.values()]))
            results = [finish(page, {key: next(decoded) for key in page.pieces}) for page in pages]
            return results, size / TASK_BYTES

        return in_order(work, items, self.threads, BATCHES_PER_TASK * self.batch_size)

    def _run(self, pieces: list[Piece]) -> Iterator[Emissions]:
        """A part at a time, since one newspaper page has hundreds of megabytes of emissions."""
        starts = itertools.accumulate(map(self._bytes, pieces), initial=0)
        placed = zip(starts, pieces, strict=False)
        for _, group in itertools.groupby(placed, lambda pair: pair[0] // TASK_BYTES):
            part = [piece for _, piece in group]
            emissions = run_lines(self.engine, self.spec, [at.line for at in part], self.batch_size)
            yield from map(Piece.placed, part, emissions)

    def _bytes(self, piece: Piece) -> int:
        scores = self.spec.frames(piece.line.width) * self.spec.alphabet.classes
        return piece.line.pixels.nbytes + 4 * scores


def best(readings: Iterable[Transcript]) -> Transcript:
    return next(iter(readings), NO_READING)


def _checked(page: Page, prefix: str = "") -> Layout:
    if page.fault:
        raise ImageError(prefix + page.fault)
    return page.layout


def _joined(lines: list[Transcript]) -> Transcript:
    if len(lines) <= 1:
        return best(lines)
    text, score = "\n".join(line.text for line in lines), sum(line.score for line in lines)
    confidence = math.prod(line.confidence for line in lines)
    return Transcript(text, score, confidence, partial(_joined_positions, lines))


def _joined_positions(lines: list[Transcript]) -> Positions:
    symbols = [span for line in lines for span in (*line.spans, Span("\n", 0, 0, 1.0))]
    return Positions(tuple(symbols[:-1]), tuple(itertools.chain(*(line.words for line in lines))))
