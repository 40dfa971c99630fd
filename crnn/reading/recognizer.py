"""From images to transcripts: in order, on several threads, in bounded memory."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from PIL import Image

from crnn.data.sample import ImageSource
from crnn.decoding.decoder import Decoder
from crnn.engines.batching import BATCH_SIZE, Engine, run_lines
from crnn.errors import ImageError
from crnn.images import ImageLike, open_image, page_count
from crnn.lines import Line, prepare
from crnn.reading.whole_page import refuse_whole_page
from crnn.results import Emissions, Transcript
from crnn.spec import ModelSpec

Result = TypeVar("Result")

BATCHES_PER_TASK = 32
"""Lines are sorted by width within a task, so more batches mean less padding but later output."""
TASK_BYTES = 24_000_000
"""The pixels and emissions that a thread gathers before it runs the network."""
TYPICAL_FRAMES = 200

NO_READING = Transcript("", score=float("-inf"), confidence=0.0)
"""Stands in when nothing fits the decoder's lexicon or pattern."""


@dataclass(frozen=True)
class Recognizer:
    spec: ModelSpec
    engine: Engine
    decoder: Decoder
    threads: int = 1
    batch_size: int = BATCH_SIZE

    def read(self, images: Iterable[ImageLike] | ImageLike) -> list[Transcript]:
        """The best reading of each path, encoded image, PIL image or array. Raises ImageError."""
        given = [images] if _is_one_image(images) else images
        transcripts = []
        for index, result in enumerate(self.readings(map(_Given, given))):  # type: ignore[arg-type]
            if isinstance(result, ImageError):
                raise ImageError(f"image {index}: {result}")
            transcripts.append(best(result))
        return transcripts

    def readings(self, sources: Iterable[ImageSource]) -> Iterator[list[Transcript] | ImageError]:
        """For each source in turn, its readings with the best first, or why it has none."""
        return self._stream(sources, self.decoder)

    def emissions(self, sources: Iterable[ImageSource]) -> Iterator[Emissions | ImageError]:
        return self._stream(sources, lambda emissions: emissions)

    def _stream(
        self, sources: Iterable[ImageSource], finish: Callable[[Emissions], Result]
    ) -> Iterator[Result | ImageError]:
        """Each thread opens, runs and decodes its own lines, so those stages overlap."""
        pending: deque[Future[list[Result | ImageError]]] = deque()
        pool = ThreadPoolExecutor(self.threads)
        try:
            for task in self._tasks(iter(sources)):
                pending.append(pool.submit(self._run_task, task, finish))
                while pending and (pending[0].done() or len(pending) > 2 * self.threads):
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _tasks(self, sources: Iterator[ImageSource]) -> Iterator[list[ImageSource]]:
        """Tasks start small, so that output starts early and a few images use every thread."""
        fitting = max(TASK_BYTES // self._emission_bytes(TYPICAL_FRAMES), self.batch_size)
        largest = min(BATCHES_PER_TASK * self.batch_size, fitting)
        size = min(self.batch_size, BATCH_SIZE)
        for count in itertools.count(1):
            if not (task := list(itertools.islice(sources, size))):
                return
            yield task
            if count % self.threads == 0:
                size = min(2 * size, largest)

    def _run_task(
        self, sources: list[ImageSource], finish: Callable[[Emissions], Result]
    ) -> list[Result | ImageError]:
        results: list[Result | ImageError] = []
        for group in self._prepared_groups(sources):
            lines = [line for line in group if isinstance(line, Line)]
            finished = map(finish, run_lines(self.engine, self.spec, lines, self.batch_size))
            results += [next(finished) if isinstance(line, Line) else line for line in group]
        return results

    def _prepared_groups(self, sources: list[ImageSource]) -> Iterator[list[Line | ImageError]]:
        group: list[Line | ImageError] = []
        size = 0
        for source in sources:
            try:
                image = source.open()
                refuse_whole_page(image)
                line = prepare(image, self.spec.geometry)
            except ImageError as error:
                group.append(ImageError(str(error)))  # Its traceback would keep the image alive.
                continue
            group.append(line)
            size += line.pixels.nbytes + self._emission_bytes(self.spec.frames(line.width))
            if size > TASK_BYTES:
                yield group
                group, size = [], 0
        yield group

    def _emission_bytes(self, frames: int) -> int:
        return 4 * frames * self.spec.alphabet.classes


def best(readings: list[Transcript]) -> Transcript:
    return readings[0] if readings else NO_READING


def _is_one_image(images: object) -> bool:
    is_one_array = getattr(images, "ndim", None) in (2, 3)
    return is_one_array or isinstance(images, str | bytes | os.PathLike | Image.Image)


@dataclass(frozen=True, slots=True)
class _Given:
    image: ImageLike

    def open(self) -> Image.Image:
        if isinstance(self.image, str | os.PathLike) and (pages := page_count(self.image)) > 1:
            raise ImageError(
                f"{self.image} has {pages} pages; pass each one, or use `crnn predict`"
            )
        return open_image(self.image)
