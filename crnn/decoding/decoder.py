"""What every decoder takes and gives."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from crnn.alphabet import Alphabet
from crnn.errors import CrnnError
from crnn.results import Emissions, Transcript


class Decoder(Protocol):
    def __call__(self, line: Emissions | ArrayLike, /) -> list[Transcript]:
        """Readings of one line, best first; none when nothing fits the constraints."""

    def decode_many(self, lines: Sequence[Emissions | ArrayLike], /) -> list[list[Transcript]]:
        """The readings of each line."""


def as_emissions(line: Emissions | ArrayLike, alphabet: Alphabet) -> Emissions:
    """Float32 of the right shape. A bare array has no image, so its spans count frames."""
    given = line.log_probs if isinstance(line, Emissions) else line
    log_probs = np.asarray(given, np.float32, order="C")
    if log_probs.ndim != 2 or log_probs.shape[1] != alphabet.classes:
        raise CrnnError(
            f"expected log-probabilities of shape [frames, {alphabet.classes}] (the blank, then "
            f"{alphabet.classes - 1} symbols), but received {list(log_probs.shape)}"
        )
    if isinstance(line, Emissions):
        return Emissions(log_probs, line.source_width, line.source_margin, line.source_start)
    return Emissions(log_probs, len(log_probs))
