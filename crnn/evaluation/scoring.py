"""Labels beside predictions, and the error rates of a whole dataset."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crnn.data.checks import overlong
from crnn.data.sample import BAD_IMAGE, ImageSource, Sample, Skipped
from crnn.errors import ImageError
from crnn.evaluation.counts import ErrorCounts
from crnn.reading.recognizer import Recognizer, best
from crnn.records import Record
from crnn.results import Transcript

RESAMPLES = 2000

Interval = tuple[float, float]
type Reader[Result] = Callable[[Iterable[ImageSource]], Iterator[Result | ImageError]]


class Scored(NamedTuple):
    """One line, with both texts as they were compared."""

    sample: Sample
    label: str
    prediction: str
    confidence: float
    counts: ErrorCounts
    has_reading: bool = True
    """False where nothing fits the decoder's constraints, which counts as an empty reading."""


class Summary(Record, frozen=True):
    """Rates are fractions. Intervals are at 95%."""

    cer: float
    wer: float
    line_accuracy: float
    samples: int
    skipped: int
    cer_interval: Interval
    wer_interval: Interval
    line_accuracy_interval: Interval
    counts: ErrorCounts


def score(sample: Sample, transcript: Transcript, normalize: Callable[[str], str]) -> Scored:
    label, prediction = normalize(sample.text), normalize(transcript.text)
    counts = ErrorCounts.of(label, prediction)
    return Scored(sample, label, prediction, transcript.confidence, counts)


def with_results[Result](
    samples: Iterable[Sample], read: Reader[Result]
) -> Iterator[tuple[Sample, Result] | Skipped]:
    """Each sample with what `read` makes of its image, or the reason why it is of no use."""
    ahead, behind = itertools.tee(samples)
    for sample, result in zip(behind, read(each.image for each in ahead), strict=True):
        if isinstance(result, ImageError):
            yield Skipped(sample.id, BAD_IMAGE, str(result))
        else:
            yield overlong(sample) or (sample, result)


def score_readings(
    read: Iterable[tuple[Sample, list[Transcript]]], normalize: Callable[[str], str]
) -> list[Scored]:
    return [
        score(sample, best(readings), normalize)._replace(has_reading=bool(readings))
        for sample, readings in read
    ]


def total_errors(lines: Iterable[Scored]) -> ErrorCounts:
    """Of the lines whose label has any text to compare."""
    return sum((line.counts for line in lines if line.label), ErrorCounts())


def read_and_score(recognizer: Recognizer, samples: Iterable[Sample]) -> list[Scored]:
    """By the model's text rules, and without the samples that cannot be read."""
    results = with_results(samples, recognizer.readings)
    read = (each for each in results if not isinstance(each, Skipped))
    return score_readings(read, recognizer.spec.text.apply)


def scene_text(text: str) -> str:
    """The convention of IIIT5K and SVT: only 0-9 and a-z count, in either case."""
    return re.sub("[^0-9a-z]", "", unicodedata.normalize("NFKD", text).lower())


def summarize(lines: Iterable[ErrorCounts], skipped: int = 0) -> Summary:
    """The summary of at least one line."""
    kinds = Counter(lines)
    total = sum(kinds.elements(), ErrorCounts())
    low, high = _interval(kinds, lambda line: (line.wrong_lines, 1))
    return Summary(
        cer=total.cer,
        wer=total.wer,
        line_accuracy=total.line_accuracy,
        samples=total.lines,
        skipped=skipped,
        cer_interval=_interval(kinds, lambda line: (line.symbol_edits, line.symbols)),
        wer_interval=_interval(kinds, lambda line: (line.word_edits, line.words)),
        line_accuracy_interval=(1 - high, 1 - low),
        counts=total,
    )


def _interval(
    kinds: Counter[ErrorCounts], ratio: Callable[[ErrorCounts], tuple[int, int]]
) -> Interval:
    """A Bayesian bootstrap over lines, because the errors within a line are not independent.

    Each limit adds one imagined line, right for the lower and with one error for the upper. A
    flawless sample therefore keeps a margin, and for line accuracy this is Clopper-Pearson.
    """
    pairs: Counter[tuple[int, int]] = Counter()
    for line, count in kinds.items():
        pairs[ratio(line)] += count
    # Equal lines share one weight, so the cost does not grow with the dataset.
    ordered = sorted(pairs)
    counts = np.array([pairs[pair] for pair in ordered])
    errors, lengths = np.array(ordered, np.float64).T
    random = np.random.default_rng(0)
    weights = random.gamma(counts, size=(RESAMPLES, len(counts)))
    imagined = random.gamma(1, size=RESAMPLES)
    length = weights @ lengths + imagined * max(np.average(lengths, weights=counts), 1)
    low = np.quantile(weights @ errors / length, 0.025)
    high = np.quantile((weights @ errors + imagined) / length, 0.975)
    rate = counts @ errors / max(counts @ lengths, 1)
    return float(min(low, rate)), float(max(high, rate))
