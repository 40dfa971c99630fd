"""Making running text cover more than its source does."""

import string
import unicodedata
from collections import Counter
from itertools import accumulate
from random import Random

from crnn.data.synth.patterns import Pattern
from crnn.data.synth.scripts import is_east_asian, is_mark

_FIGURES = ("number",) * 5 + ("date", "date", "amount", "code", "time")
_PAIRS = ("()", "()", "()", "[]", '""', '""', "''", "“”", "‘’", "«»", "„“", "《》", "（）")
_JOINERS = ("-", "-", " - ", "--", "—", " — ", " – ", "/", ": ", "; ", "... ", " & ")
_PROSE_MARKS = ".,;:!?-'\"‘’“”"
TYPEWRITER_KEYS = dict(zip("‘’‚“”„–—…", [*"'''", *'"""', "-", "--", "..."], strict=True))


class Variation:
    def __init__(self, symbols: str, counts: Counter[str]) -> None:
        """`counts` tells how often the source has each symbol."""
        self._allowed = allowed = frozenset(symbols)
        figures = (Pattern(name, symbols) for name in _FIGURES)
        self._figures = [figure for figure in figures if figure.possible]
        self._pairs = [pair for pair in _PAIRS if allowed >= set(pair)]
        self._joiners = [joiner for joiner in _JOINERS if allowed >= set(joiner)]
        self._space = " " * (" " in allowed)
        self._keys = {ord(s): keys for s, keys in TYPEWRITER_KEYS.items() if allowed >= set(keys)}
        self._symbols = symbols.replace(" ", "")
        # A symbol that the source lacks is picked 20 times as often as one of average frequency.
        average = max(counts.total(), 1) / len(symbols)
        self._scarcity = list(accumulate(1 / (counts[s] / average + 0.05) for s in self._symbols))

    def varied(self, rng: Random, text: str) -> str:
        """With other capitals, a figure, brackets or a dash."""
        words = text.split(" ")
        at = rng.randrange(len(words))
        end = rng.randint(at + 1, min(at + 3, len(words)))
        change = rng.choices(("line", "words", "figure", "pair", "joiner"), (18, 17, 35, 17, 13))[0]
        if change == "figure" and self._figures:
            for _ in range(rng.choice((1, 1, 2, 3))):
                words.insert(rng.randint(0, len(words)), rng.choice(self._figures).line(rng))
        elif change == "pair" and self._pairs:
            pair = rng.choice(self._pairs)
            words[at] = pair[0] + words[at]
            words[end - 1] += pair[1]
        elif change == "joiner" and self._joiners:
            words[at : at + 2] = [rng.choice(self._joiners).join(words[at : at + 2])]
        else:
            span = slice(at, end) if change == "words" else slice(None)
            recase = rng.choice((str.upper, str.capitalize))
            words[span] = [self._if_allowed(recase(word), word) for word in words[span]]
        return self._space.join(words)

    def with_rare(self, rng: Random, text: str) -> str:
        """With scarce symbols, each where one of its kind would stand."""
        count = rng.randint(1, 1 + len(text) // 12)
        for symbol in rng.choices(self._symbols, cum_weights=self._scarcity, k=count):
            text = self._placed(rng, text, symbol)
        return text

    def typed(self, text: str) -> str:
        """With the quotes and dashes that a typewriter has."""
        return text.translate(self._keys)

    def lettered(self, rng: Random, text: str) -> str:
        """As on a sign: mostly in capitals, and mostly without punctuation."""
        if rng.random() < 0.85:
            text = text.strip(_PROSE_MARKS)
        recase = rng.choices((str.upper, string.capwords, str), (55, 27, 18))[0]
        return self._if_allowed(recase(text), text)

    def _placed(self, rng: Random, text: str, symbol: str) -> str:
        base = unicodedata.normalize("NFD", symbol)[0]
        if base != symbol and base in text:
            at = rng.choice([at for at, other in enumerate(text) if other == base])
            return text[:at] + symbol + text[at + 1 :]
        if is_mark(symbol) or (symbol.isalpha() and not symbol.isupper()) or is_east_asian(symbol):
            places = [at + 1 for at, other in enumerate(text) if other.isalpha()] or [len(text)]
            at = rng.choice(places)
            return text[:at] + symbol + text[at:]
        words = text.split(" ")
        at = rng.randrange(len(words))
        if symbol.isupper():
            shout = rng.random() < 0.3
            word = words[at].upper() if shout else words[at].lower()
            words[at] = symbol + self._if_allowed(word, words[at])
        else:
            forms = (symbol + words[at], words[at] + symbol, words[at] + self._space + symbol)
            words[at] = rng.choice(forms)
        return " ".join(words)

    def _if_allowed(self, text: str, otherwise: str) -> str:
        return text if self._allowed.issuperset(text) else otherwise
