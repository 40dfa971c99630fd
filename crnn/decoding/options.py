"""The choice of decoder, as a command line or a config states it."""

from typing import Literal

from crnn.decoding.decoder import Decoder
from crnn.decoding.greedy import GreedyDecoder
from crnn.records import Record
from crnn.spec import ModelSpec


class DecoderOptions(Record, frozen=True, kw_only=True):
    kind: Literal["greedy", "beam"] | None = None
    """None is greedy, unless another option needs the beam."""
    width: int | None = None
    nbest: int = 1
    lm: str | None = None
    """An ARPA file of characters or words."""
    lm_weight: float | None = None
    insertion_bonus: float | None = None
    lexicon: str | None = None
    """A file with one entry a line."""
    whole_line: bool = False
    """Each line is one entry of the lexicon, instead of any number of them."""
    pattern: str | None = None
    allow: str | None = None


def make_decoder(spec: ModelSpec, options: DecoderOptions, threads: int | None = None) -> Decoder:
    return GreedyDecoder(spec.alphabet, spec.direction, spec.calibration)
