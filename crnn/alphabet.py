"""The symbols that a model can write, and their integer labels."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from crnn.errors import CrnnError
from crnn.files import read_text
from crnn.records import Record

BLANK = 0

_ASCII = "".join(map(chr, range(0x20, 0x7F)))
# Latin-1 and Latin Extended-A, without the no-break space and the soft hyphen, which have no shape.
_EUROPEAN = "".join(chr(code) for code in range(0xA1, 0x180) if code != 0xAD) + "ȘșȚțẞ"
NAMED = {
    "digits": string.digits,
    "alnum": string.digits + string.ascii_lowercase,
    "ascii": _ASCII,
    "latin": _ASCII + _EUROPEAN + "–—‘’‚“”„†‡•…‰‹›€™",
}

SPACE_TOKENS = ("<space>", "<SPACE>", "<sp>")
"""How PyLaia and Kaldi tables spell a space."""
_RESERVED_TOKENS = ("<ctc>", "<blank>", "<eps>", "<unk>", "<dummy>")
_NUMBERED = re.compile(r"(\S+)[ \t]+(\d+)\s*")


def describe_symbol(symbol: str) -> str:
    """Tells look-alikes and invisible symbols apart: `'é' (U+00E9)`."""
    return f"{symbol!r} (U+{ord(symbol):04X})"


class Alphabet(Record, frozen=True, dict=True):
    """Ordered symbols, one code point each. Label 0 is the blank, which is no character."""

    symbols: str

    def __post_init__(self) -> None:
        if not isinstance(self.symbols, str):
            kind = type(self.symbols).__name__
            raise CrnnError(f'an alphabet takes one string of symbols, such as "abc", not a {kind}')
        if not self.symbols:
            raise CrnnError("an alphabet needs at least one symbol")
        symbol, count = Counter(self.symbols).most_common(1)[0]
        if count > 1:
            raise CrnnError(f"the alphabet has {describe_symbol(symbol)} {count} times")

    @staticmethod
    def from_texts(texts: Iterable[str]) -> "Alphabet":
        """Every symbol of the texts, by code point. Apply the text rules to them first."""
        symbols: set[str] = set()
        for text in texts:
            symbols.update(text)
        return Alphabet("".join(sorted(symbols)))

    @staticmethod
    def named(name: str) -> "Alphabet":
        if name not in NAMED:
            raise CrnnError(f"no alphabet is named {name!r}; choose from {', '.join(NAMED)}")
        return Alphabet(NAMED[name])

    @staticmethod
    def from_file(path: str | Path, encoding: str = "utf-8") -> "Alphabet":
        """From one line of symbols, one symbol a line, or PyLaia's `symbol number` table.

        The file's order is kept, and a repeated symbol stays where it first stands.
        """
        lines = enumerate(read_text(path, encoding).split("\n"), start=1)
        rows = {number: line for number, line in lines if line}
        if not rows:
            raise CrnnError(f"{path} has no symbols")
        if len(rows) == 1:
            symbols = unicodedata.normalize("NFC", *rows.values())
        else:
            symbols = "".join(_symbol(token, f"{path}:{row}") for row, token in _tokens(rows))
        return Alphabet("".join(dict.fromkeys(symbols)))

    @property
    def classes(self) -> int:
        return len(self.symbols) + 1

    @cached_property
    def labels(self) -> dict[str, int]:
        return {symbol: label for label, symbol in enumerate(self.symbols, start=1)}

    def unknown(self, text: str) -> str:
        """The symbols of the text that are not in the alphabet, once each."""
        return "".join(symbol for symbol in dict.fromkeys(text) if symbol not in self.labels)

    def encode(self, text: str) -> list[int]:
        labels = self.labels
        try:
            return [labels[symbol] for symbol in text]
        except KeyError as error:
            raise CrnnError(f"{describe_symbol(error.args[0])} is not in the alphabet") from None

    def decode(self, labels: Iterable[int]) -> str:
        """Blanks stand for nothing."""
        return "".join([self.symbols[label - 1] for label in labels if label != BLANK])


def _tokens(rows: dict[int, str]) -> list[tuple[int, str]]:
    """Each token with its line, in the order of their labels."""
    table = {row: match for row, line in rows.items() if (match := _NUMBERED.fullmatch(line))}
    if len(table) < sum(not line.isspace() for line in rows.values()) or not table:
        return [(row, line.strip(" \t") or " ") for row, line in rows.items()]
    return [(row, table[row][1]) for row in sorted(table, key=lambda row: int(table[row][2]))]


def _symbol(token: str, place: str) -> str:
    if token in SPACE_TOKENS:
        return " "
    if token.lower() in _RESERVED_TOKENS:
        return ""
    symbol = token if len(token) == 1 else unicodedata.normalize("NFC", token)
    if len(symbol) > 1:
        raise CrnnError(
            f"{place}: {token[:40]!r} is {len(symbol)} symbols; "
            "write one symbol a line, or all of them on a single line"
        )
    return symbol
