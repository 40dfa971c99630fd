"""The likeliest class of each frame, with repeats and blanks removed."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from crnn.alphabet import Alphabet
from crnn.decoding.decoder import as_emissions
from crnn.decoding.symbols import allowed_labels
from crnn.decoding.transcriber import Transcriber
from crnn.ext import _search
from crnn.results import Calibration, Emissions, Transcript
from crnn.text import Direction


class GreedyDecoder:
    """Gives one reading. Its score sums all paths that spell the text, as the beam's does."""

    def __init__(
        self,
        alphabet: Alphabet,
        direction: Direction = "ltr",
        calibration: Calibration | None = None,
        allow: str | None = None,
    ) -> None:
        self._alphabet = alphabet
        self._allowed = allowed_labels(alphabet, allow)
        self._transcriber = Transcriber(alphabet, direction, calibration)

    def __call__(self, line: Emissions | ArrayLike) -> list[Transcript]:
        line = as_emissions(line, self._alphabet)
        reading = _search.best_path(line.log_probs, self._alphabet.symbols, self._allowed)
        return self._transcriber.transcripts(line, [reading])

    def decode_many(self, lines: Sequence[Emissions | ArrayLike]) -> list[list[Transcript]]:
        return [self(line) for line in lines]
