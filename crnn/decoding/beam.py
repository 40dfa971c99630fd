"""CTC prefix beam search, with an optional language model and constraints."""

import math
import os
from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from crnn.alphabet import Alphabet
from crnn.decoding.decoder import as_emissions
from crnn.decoding.language_model import LanguageModel
from crnn.decoding.lexicon import compile_lexicon, read_lexicon
from crnn.decoding.pattern import compile_pattern
from crnn.decoding.regex import Regex
from crnn.decoding.symbols import allowed_labels
from crnn.decoding.transcriber import Transcriber
from crnn.errors import CrnnError
from crnn.ext import _search
from crnn.machine import core_count
from crnn.results import Calibration, Emissions, Transcript
from crnn.text import Direction, TextRules

DEFAULT_WIDTH = 16
MAX_WIDTH = 10_000
LEAST_SHARE = 0.04
"""Divided by the width: the share of the best prefix's probability that keeps another alive."""


class BeamDecoder:
    """Gives up to `nbest` readings, or all that the beam holds, sorted by score.

    score = log P(text | image) + lm_weight * log P(text) + insertion_bonus * tokens, in nats.
    `lexicon` is a file or the entries themselves. Text and constraints are in logical order.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        width: int = DEFAULT_WIDTH,
        *,
        nbest: int | None = None,
        lm: str | os.PathLike[str] | LanguageModel | None = None,
        lm_weight: float | None = None,
        insertion_bonus: float | None = None,
        lexicon: str | os.PathLike[str] | Iterable[str] | None = None,
        whole_line: bool = False,
        pattern: str | None = None,
        allow: str | None = None,
        direction: Direction = "ltr",
        calibration: Calibration | None = None,
        threads: int | None = None,
    ) -> None:
        self._nbest = width if nbest is None else nbest
        if not 1 <= width <= MAX_WIDTH:
            raise CrnnError(f"--beam-width must be from 1 to {MAX_WIDTH:,}, not {width:,}")
        if not 1 <= self._nbest <= width:
            raise CrnnError(f"--nbest must be from 1 to the beam width, {width:,}, not {nbest:,}")
        if lm is None and (lm_weight, insertion_bonus) != (None, None):
            raise CrnnError("--lm-weight and --insertion-bonus need --lm")
        if whole_line and lexicon is None:
            raise CrnnError("--whole-line needs --lexicon")
        if isinstance(lm, str | os.PathLike):
            lm = LanguageModel(lm)
        if isinstance(lexicon, str | os.PathLike):
            lexicon = read_lexicon(lexicon, TextRules(), whole_line)
        self._alphabet = alphabet
        self._threads = max(threads or core_count(), 1)
        self._transcriber = Transcriber(alphabet, direction, calibration)
        self._regex = None if pattern is None else Regex(pattern)
        self._scorer = None if lm is None else lm.scorer(alphabet, lm_weight, insertion_bonus)
        backwards = direction == "rtl"
        self._needs_review = backwards and bool(self._scorer or self._regex)
        # Under a constraint the best prefix may be a dead end, and an n-best list should be full.
        keeps_weak = pattern is not None or lexicon is not None or (nbest or 1) > 1
        self._search = _search.Search(
            alphabet.symbols,
            width,
            width if self._scorer or self._needs_review else self._nbest,
            0 if keeps_weak else LEAST_SHARE / width,
            backwards,
            list(allowed_labels(alphabet, allow)),
            self._scorer,
            None if self._regex is None else compile_pattern(self._regex, alphabet, direction),
            None if lexicon is None else compile_lexicon(lexicon, alphabet, direction, whole_line),
        )

    def __call__(self, line: Emissions | ArrayLike) -> list[Transcript]:
        line = as_emissions(line, self._alphabet)
        return self._transcripts(line, self._search.decode([line.log_probs], 1)[0])

    def decode_many(self, lines: Sequence[Emissions | ArrayLike]) -> list[list[Transcript]]:
        """Shares the lines among threads."""
        checked = [as_emissions(line, self._alphabet) for line in lines]
        readings = self._search.decode([line.log_probs for line in checked], self._threads)
        return list(map(self._transcripts, checked, readings))

    def _transcripts(
        self, line: Emissions, readings: "list[_search.Hypothesis]"
    ) -> list[Transcript]:
        if self._needs_review:
            readings = self._in_logical_order(readings)
        # A language model shares out anew the probability that the network gives these readings.
        # That keeps confidences on the scale that was calibrated without it.
        shift = 0.0
        if self._scorer and readings:
            shift = _log_sum([optical for _, optical, _, _ in readings])
            shift -= _log_sum([optical + language for _, optical, language, _ in readings])
        return self._transcriber.transcripts(line, readings[: self._nbest], shift)

    def _in_logical_order(self, readings: "list[_search.Hypothesis]") -> "list[_search.Hypothesis]":
        """Going from right to left, the search has met numbers and Latin words backwards."""
        reviewed = []
        for display, optical, language, marks in readings:
            text = self._transcriber.logical(display)
            if self._regex and not self._regex.compiled.fullmatch(text):
                continue
            if self._scorer and text != display[::-1]:
                language = self._scorer.score(self._alphabet.encode(text))
            reviewed.append((display, optical, language, marks))
        return sorted(reviewed, key=lambda reading: -(reading[1] + reading[2]))


def _log_sum(logs: list[float]) -> float:
    top = max(logs)
    return top + math.log(sum([math.exp(log - top) for log in logs]))
