"""The symbols that a model can write, and their integer labels."""

import operator
import os
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from crnn.errors import CrnnError
from crnn.files import read_text
from crnn.records import Record
from crnn.text import TextRules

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
_TOKEN = re.compile(r"</?[A-Za-z]+>")
_NUMBERED = re.compile(r"\s*(\S+)[ \t]+(\d+)\s*")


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
    def named_or_file(
        name: str | Path, encoding: str = "utf-8", rules: TextRules | None = None
    ) -> "Alphabet":
        """Give the labels' `rules` wherever labels are to be written in it."""
        if isinstance(name, str) and name in NAMED:
            return _without_repeats(NAMED[name] + (_under(rules, NAMED[name]) if rules else ""))
        if not os.path.exists(name):
            raise CrnnError(f"the alphabet {name} is no file, and none of {', '.join(NAMED)}")
        return Alphabet.from_file(name, encoding, rules)

    @staticmethod
    def from_file(
        path: str | Path, encoding: str = "utf-8", rules: TextRules | None = None
    ) -> "Alphabet":
        """From rows of symbols, or PyLaia's `symbol number` table.

        The file's order is kept, and a repeated symbol stays where it first stands. With `rules`,
        each symbol becomes what it would in a label.
        """
        lines = enumerate(read_text(path, encoding).split("\n"), start=1)
        rows = {number: line for number, line in lines if line}
        tokens = _tokens(rows) if len(rows) > 1 else list(rows.items())
        symbols = "".join(_symbols(token, f"{path}:{row}", rules) for row, token in tokens)
        if not symbols:
            raise CrnnError(f"{path} has no symbols")
        return _without_repeats(_under(rules, symbols) if rules else symbols)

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


def frames_needed(symbols: Sequence[object]) -> int:
    """CTC needs one for each symbol, and a blank between two that are equal."""
    return len(symbols) + sum(map(operator.eq, symbols, symbols[1:]))


def _without_repeats(symbols: str) -> Alphabet:
    return Alphabet("".join(dict.fromkeys(symbols)))


def _under(rules: TextRules, symbols: str) -> str:
    return "".join(rules.apply(symbol) or " " for symbol in symbols)


def _tokens(rows: dict[int, str]) -> list[tuple[int, str]]:
    """Each token with its line, in the order of their labels."""
    table = {row: match for row, line in rows.items() if (match := _NUMBERED.fullmatch(line))}
    if 2 * len(table) <= sum(not line.isspace() for line in rows.values()):
        return [(row, _unpadded(line)) for row, line in rows.items()]
    numbered = [(row, table[row][1]) for row in sorted(table, key=lambda row: int(table[row][2]))]
    # A table's title or header is left out. A symbol that was added without a number is not.
    others = ((row, line.strip()) for row, line in rows.items() if row not in table)
    return numbered + [(row, token) for row, token in others if token and row > min(table)]


def _unpadded(line: str) -> str:
    """In a row of many symbols, a space is one of them."""
    token = line.strip(" \t")
    return line.strip("\t") if len(token) > 4 and not _TOKEN.fullmatch(token) else token or " "


def _symbols(token: str, place: str, rules: TextRules | None) -> str:
    if token in SPACE_TOKENS:
        return " "
    if token.lower() in _RESERVED_TOKENS:
        return ""
    if _TOKEN.fullmatch(token):
        raise CrnnError(f"{place}: {token} is no symbol; remove it, or write a space as <space>")
    is_composed = len(token) > 1 and (rules is None or rules.normalization != "none")
    return unicodedata.normalize("NFC", token) if is_composed else token
