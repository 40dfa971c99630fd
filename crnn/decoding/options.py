"""The choice of decoder, as a command line or a config states it."""

from typing import Literal

from crnn.decoding.beam import DEFAULT_WIDTH, BeamDecoder
from crnn.decoding.decoder import Decoder
from crnn.decoding.greedy import GreedyDecoder
from crnn.decoding.lexicon import read_lexicon
from crnn.errors import CrnnError
from crnn.records import Record
from crnn.spec import ModelSpec
from crnn.text import TextRules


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
    # What users type is normalised as the labels were, but a pattern's `\D` must not become `\d`.
    form, lexicon = spec.text.normalization, options.lexicon
    pattern = options.pattern and TextRules(form, "keep").apply(options.pattern)
    allow = options.allow and TextRules(form, "keep", spec.text.fold_case).apply(options.allow)
    needs_beam = options != DecoderOptions(kind=options.kind, allow=options.allow)
    if options.kind == "greedy" and needs_beam:
        raise CrnnError("the greedy decoder takes no option but --allow; use --decoder beam")
    if options.kind != "beam" and not needs_beam:
        return GreedyDecoder(spec.alphabet, spec.direction, spec.calibration, allow)
    return BeamDecoder(
        spec.alphabet,
        max(DEFAULT_WIDTH, options.nbest) if options.width is None else options.width,
        nbest=options.nbest,
        lm=options.lm,
        lm_weight=options.lm_weight,
        insertion_bonus=options.insertion_bonus,
        lexicon=None if lexicon is None else read_lexicon(lexicon, spec.text, options.whole_line),
        whole_line=options.whole_line,
        pattern=pattern,
        allow=allow,
        direction=spec.direction,
        calibration=spec.calibration,
        threads=threads,
    )
