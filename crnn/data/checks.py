"""The checks that need only the labels, and so take seconds for millions of samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crnn.alphabet import Alphabet, describe_symbol
from crnn.data.sample import (
    BAD_LABEL,
    EMPTY_LABEL,
    LONG_LABEL,
    SEVERAL_LINES,
    UNKNOWN_SYMBOL,
    Sample,
    Skipped,
)
from crnn.data.views import without
from crnn.files.rows import is_text
from crnn.text import Direction, TextRules, direction_of

MAX_LABEL_LENGTH = 10_000
_COUNTED_TOGETHER = 4096


@dataclass(frozen=True)
class LabelCheck:
    usable: Sequence[Sample]
    skipped: list[Skipped]
    symbols: Counter[str]
    """In the usable labels, after the text rules."""

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet.from_texts(self.symbols)

    @property
    def direction(self) -> Direction:
        return direction_of(self.symbols)


def check_labels(
    samples: Sequence[Sample], rules: TextRules, alphabet: Alphabet | None = None
) -> LabelCheck:
    """Give no alphabet for validation samples: there an unknown symbol counts as an error."""
    faults: dict[int, Skipped] = {}
    symbols: Counter[str] = Counter()
    texts: list[str] = []
    for index, sample in enumerate(samples):
        label = checked_label(sample, rules, alphabet)
        if isinstance(label, Skipped):
            faults[index] = label
            continue
        texts.append(label)
        if len(texts) == _COUNTED_TOGETHER:
            symbols.update("".join(texts))
            texts.clear()
    symbols.update("".join(texts))
    return LabelCheck(without(samples, faults), list(faults.values()), symbols)


def checked_label(sample: Sample, rules: TextRules, alphabet: Alphabet | None) -> str | Skipped:
    """The label after the text rules, in logical order, or the reason why it cannot be learned."""
    if fault := overlong(sample):
        return fault
    if "\n" in sample.text.strip():
        return skip(sample, SEVERAL_LINES, "an image must show one line of text")
    label = rules.apply(sample.text)
    if not label:
        return skip(sample, EMPTY_LABEL, "there is no text")
    if not is_text(label):
        return skip(sample, BAD_LABEL, "it holds bytes that are not text")
    if alphabet and (unknown := alphabet.unknown(label)):
        named = ", ".join(map(describe_symbol, unknown[:10]))
        return skip(sample, UNKNOWN_SYMBOL, f"the alphabet lacks {named}")
    return label


def overlong(sample: Sample) -> Skipped | None:
    if len(sample.text) <= MAX_LABEL_LENGTH:
        return None
    cause = f"{len(sample.text):,} symbols, and the limit is {MAX_LABEL_LENGTH:,}"
    return skip(sample, LONG_LABEL, cause)


def skip(sample: Sample, reason: str, cause: str) -> Skipped:
    return Skipped(sample.id, reason, f"{sample.origin}: {cause}" if sample.origin else cause)
