"""The symbols that a model can write, and their integer labels."""

from collections.abc import Iterable
from functools import cached_property

from crnn.records import Record

BLANK = 0


class Alphabet(Record, frozen=True, dict=True):
    """Ordered symbols, one code point each. Label 0 is the blank, which is no character."""

    symbols: str

    @property
    def classes(self) -> int:
        return len(self.symbols) + 1

    @cached_property
    def labels(self) -> dict[str, int]:
        return {symbol: label for label, symbol in enumerate(self.symbols, start=1)}

    def encode(self, text: str) -> list[int]:
        return [self.labels[symbol] for symbol in text]

    def decode(self, labels: Iterable[int]) -> str:
        return "".join(self.symbols[label - 1] for label in labels)
