"""Reads the validation lines by the same path that `crnn predict` takes, and scores them."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PIL import Image

from crnn.alphabet import BLANK
from crnn.data.contact_sheet import Tile, contact_sheet
from crnn.data.examples import LineOf
from crnn.data.sample import BAD_IMAGE, Sample, Skipped
from crnn.data.skipped import require_most_usable
from crnn.decoding.calibration import fit_calibration
from crnn.decoding.decoder import Decoder
from crnn.engines.batching import run_lines
from crnn.engines.factory import LoadedEngine
from crnn.errors import ImageError
from crnn.evaluation.counts import ErrorCounts
from crnn.lines import Line
from crnn.parallel import map_in_threads
from crnn.reading.recognizer import best
from crnn.results import Transcript
from crnn.spec import ModelSpec
from crnn.training.task import Assessment, Diverged, Model

BATCHES_A_CHUNK = 8
SHOWN_LINES = 6
ALL_BLANK = 0.99
STILL_BLANK = (
    "the output is still blank. Train for longer, or see with `crnn data preview` that each image "
    "is one line, upright, and matches its label"
)


class Reference(NamedTuple):
    """A validation line. Its text may hold symbols that the model lacks: they count as errors."""

    sample: Sample
    text: str
    line: Line


class LineResult(NamedTuple):
    transcript: Transcript
    counts: ErrorCounts
    frames: int
    blank_frames: int


def load_references(
    samples: Sequence[Sample],
    spec: ModelSpec,
    line_of: LineOf,
    threads: int,
    name: str = "the validation set",
) -> tuple[list[Reference], list[Skipped]]:
    def load(sample: Sample) -> Reference | Skipped:
        try:
            line = line_of(sample.image, sample.image.open(), spec)
        except ImageError as error:
            return Skipped(sample.id, BAD_IMAGE, str(error))
        return Reference(sample, spec.text.apply(sample.text), line)

    results = list(map_in_threads(load, samples, threads))
    references = [result for result in results if isinstance(result, Reference)]
    skipped = [result for result in results if isinstance(result, Skipped)]
    require_most_usable(len(references), skipped, name)
    return references, skipped


def rescaled(
    references: Sequence[Reference], spec: ModelSpec, line_of: LineOf, threads: int
) -> list[Reference]:
    def load(reference: Reference) -> Reference:
        with suppress(ImageError):  # A line that is too wide at that scale stays as it is.
            source = reference.sample.image
            return reference._replace(line=line_of(source, source.open(), spec))
        return reference

    return list(map_in_threads(load, references, threads))


def read_references(
    references: Sequence[Reference], loaded: LoadedEngine, decoder: Decoder, threads: int
) -> list[LineResult]:
    spec, engine, batch_size = loaded

    def read(chunk: Sequence[Reference]) -> list[LineResult]:
        results = []
        emissions = run_lines(engine, spec, [reference.line for reference in chunk], batch_size)
        for reference, line in zip(chunk, emissions, strict=True):
            if not np.isfinite(line.log_probs).all():
                raise Diverged("the network's scores are not finite")
            transcript = best(decoder(line))
            counts = ErrorCounts.of(reference.text, spec.text.apply(transcript.text))
            blanks = int((line.log_probs.argmax(-1) == BLANK).sum())
            results.append(LineResult(transcript, counts, len(line.log_probs), blanks))
        return results

    size = BATCHES_A_CHUNK * batch_size
    chunks = (references[start : start + size] for start in range(0, len(references), size))
    return [result for chunk in map_in_threads(read, chunks, threads, 1) for result in chunk]


def total_counts(results: Sequence[LineResult]) -> ErrorCounts:
    return sum((result.counts for result in results), ErrorCounts())


def assess(model: Model, references: Sequence[Reference], results: list[LineResult]) -> Assessment:
    counts = total_counts(results)
    blank_share = sum(r.blank_frames for r in results) / sum(r.frames for r in results)
    transcripts = [result.transcript for result in results]
    calibration = fit_calibration(transcripts, [reference.text for reference in references])
    rates = {"cer": counts.cer, "wer": counts.wer, "line_accuracy": counts.line_accuracy}
    pairs = zip(references, transcripts, strict=True)
    return Assessment(
        Model(
            replace(model.spec, calibration=calibration or model.spec.calibration), model.weights
        ),
        rates | {"blank_share": blank_share},
        [("id", "label", "prediction"), *((r.sample.id, r.text, t.text) for r, t in pairs)],
        functools.partial(_pictures, references, results),
        STILL_BLANK if blank_share > ALL_BLANK else "",
    )


def _pictures(references: Sequence[Reference], results: list[LineResult]) -> dict[str, Image.Image]:
    def sheet(indices: Sequence[int]) -> Image.Image:
        tiles = [
            Tile(references[at].text, [references[at].line.pixels], results[at].transcript.text)
            for at in indices[:SHOWN_LINES]
        ]
        return contact_sheet(tiles, least_width=0)

    every = range(len(results))
    worst = sorted(every, key=lambda index: -results[index].counts.symbol_edits)
    return {"samples": sheet(every[:: max(len(every) // SHOWN_LINES, 1)]), "worst": sheet(worst)}
