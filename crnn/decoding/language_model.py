"""Back-off n-gram models of characters or words, from ARPA files."""

import gzip
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crnn.alphabet import SPACE_TOKENS, Alphabet
from crnn.decoding.symbols import is_letter
from crnn.errors import CrnnError
from crnn.ext import _search

MAX_WEIGHT = 10
MAX_BONUS = 20

UNKNOWN = 0
RESERVED = 3
"""Every vocabulary starts with <unk>, <s> and </s>."""
_GZIP_MAGIC = b"\x1f\x8b"
_BARE_SPACE_TOKENS = ("▁", "|")
"""How SentencePiece and flashlight spell a space."""


class LmWeights(NamedTuple):
    weight: float
    bonus: float
    """For each symbol under a character model, and for each word under a word model."""


CHARACTER_WEIGHTS = LmWeights(0.4, 1.5)
WORD_WEIGHTS = LmWeights(0.25, 1.5)


class LanguageModel:
    """It is a character model if it has a <space> token, or if no token is a longer word."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        text = _read(self._path)
        try:
            self._ngram = _search.Ngram(text)
        except CrnnError as error:
            raise CrnnError(f"{path}, {error}") from None
        self._ids = {token: index for index, token in enumerate(self._ngram.vocabulary)}
        self.is_of_characters = any(token in self._ids for token in SPACE_TOKENS) or all(
            len(token) == 1 or token.startswith("<") for token in self._ids
        )
        self.default_weights = CHARACTER_WEIGHTS if self.is_of_characters else WORD_WEIGHTS

    def score(self, tokens: Sequence[str]) -> float:
        """The log10 probability of a sentence, with its start and end, as KenLM gives it."""
        return self._ngram.score([self._ids.get(token, UNKNOWN) for token in tokens])

    def scorer(
        self, alphabet: Alphabet, weight: float | None, bonus: float | None
    ) -> _search.Scorer:
        defaults = self.default_weights
        weight = defaults.weight if weight is None else weight
        # The bonus makes up for what the model charges, so its default follows the weight.
        bonus = (
            min(defaults.bonus * weight / defaults.weight, MAX_BONUS) if bonus is None else bonus
        )
        if not 0 <= weight <= MAX_WEIGHT:
            raise CrnnError(f"--lm-weight must be from 0 to {MAX_WEIGHT}, not {weight}")
        if not abs(bonus) <= MAX_BONUS:
            raise CrnnError(
                f"--insertion-bonus must be from {-MAX_BONUS} to {MAX_BONUS}, not {bonus}"
            )
        words = list(self._ids)[RESERVED:]
        symbols = _in_case_of(words, alphabet.symbols)
        if not set(symbols) & set("".join(words)):
            raise CrnnError(f"{self._path} shares no symbol with the model's alphabet")
        if self.is_of_characters:
            tokens = [UNKNOWN, *(self._token(symbol, alphabet) for symbol in symbols)]
            return _search.Scorer(self._ngram, tokens, None, weight, bonus)
        separators = [False, *(not (is_letter(symbol) or symbol.isdigit()) for symbol in symbols)]
        spelling = _search.Spelling(self._ngram, [""] * RESERVED + words, symbols, separators)
        return _search.Scorer(self._ngram, [], spelling, weight, bonus)

    def _token(self, symbol: str, alphabet: Alphabet) -> int:
        names = (*SPACE_TOKENS, *_BARE_SPACE_TOKENS) if symbol == " " else (symbol,)
        spellings = (name for name in names if name == symbol or name not in alphabet.labels)
        return next((self._ids[name] for name in spellings if name in self._ids), UNKNOWN)


def _in_case_of(words: list[str], symbols: str) -> str:
    """Speech models are often all in one case. Then they stand for both."""
    letters = "".join(word for word in words if not word.startswith("<"))
    if not (letters.islower() or letters.isupper()):
        return symbols
    fold = str.lower if letters.islower() else str.upper
    return "".join(fold(symbol) if len(fold(symbol)) == 1 else symbol for symbol in symbols)


def _read(path: Path) -> str:
    try:
        data = path.read_bytes()
        if data.startswith(b"mmap lm "):
            raise CrnnError(f"{path} is a KenLM binary; pass the ARPA file that it was built from")
        return (gzip.decompress(data) if data.startswith(_GZIP_MAGIC) else data).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CrnnError(f"{path}, line {line}: not UTF-8; expected an ARPA text file") from error
    except (OSError, EOFError, zlib.error) as error:
        raise CrnnError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from error
