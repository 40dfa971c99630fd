"""What the lines say: pieces of a corpus, entries of a list, patterns or invented words."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random

from crnn.alphabet import NAMED
from crnn.data.synth.invented import Invented
from crnn.data.synth.options import Medium, OneOrMore, SynthOptions, listed
from crnn.data.synth.patterns import Pattern
from crnn.data.synth.scripts import is_mark
from crnn.data.synth.variation import TYPEWRITER_KEYS, Variation
from crnn.errors import CrnnError, tell
from crnn.files import read_text
from crnn.text import TextRules

_LONGEST_WORD = 25
"""Text with no space for this long, such as Chinese, is cut anywhere."""
_LONGEST_ENTRY = 1000


class Material:
    """The text that the options name, before it is fitted to an alphabet and to the fonts."""

    def __init__(self, options: SynthOptions) -> None:
        rules = TextRules()
        self.corpus = rules.apply(" ".join(_read(options.corpus, options.encoding).values()))
        self.words: list[str] = []
        for path, text in _read(options.words, options.encoding).items():
            for number, entry in enumerate(map(rules.apply, text.split("\n")), start=1):
                if len(entry) > _LONGEST_ENTRY:
                    raise CrnnError(
                        f"{path}:{number} has over {_LONGEST_ENTRY} symbols; "
                        "give running text as a corpus, not as words"
                    )
                self.words += [entry] * bool(entry)
        self.counts = Counter(self.corpus)
        found = set(self.counts).union(
            *self.words, *(Pattern(pattern, None).symbols for pattern in listed(options.pattern))
        )
        self.symbols = frozenset(found or NAMED["ascii"])
        """The alphabet to use when none is given."""


class Texts:
    """Draws lines that use only `symbols`."""

    def __init__(self, options: SynthOptions, material: Material, symbols: str) -> None:
        self._options = options
        self._allowed = frozenset(symbols)
        self._space = " " * (" " in symbols)
        self._corpus = _fit_corpus(material, self._allowed)
        self._words = _fit_words(material.words, self._allowed)
        self._patterns = [Pattern(pattern, symbols) for pattern in listed(options.pattern)]
        for name, pattern in zip(listed(options.pattern), self._patterns, strict=True):
            if not pattern.possible:
                raise CrnnError(
                    f"the pattern {name!r} needs symbols that the alphabet or the fonts lack"
                )
        self._invented = Invented(symbols)
        counts = material.counts or Counter(self._invented.line(Random(0), 5000))
        self._variation = Variation(symbols, counts)
        self._sources: list[Callable[[Random, Medium], str]] = [
            *[self._from_corpus] * bool(self._corpus),
            *[self._from_words] * bool(self._words),
            *[self._from_pattern] * bool(self._patterns),
        ]

    def line(self, rng: Random, medium: Medium) -> str:
        """One line, which may be empty."""
        invent = not self._sources or rng.random() < self._options.invented
        source = self._from_alphabet if invent else rng.choice(self._sources)
        text = self._space.join(filter(None, source(rng, medium).split(" ")))
        # An accent that now follows a letter would merge with it when the label is normalised.
        composed = unicodedata.normalize("NFC", text)
        return composed if self._allowed.issuperset(composed) else text

    def _from_words(self, rng: Random, medium: Medium) -> str:
        return rng.choice(self._words)

    def _from_pattern(self, rng: Random, medium: Medium) -> str:
        return rng.choice(self._patterns).line(rng)

    def _from_alphabet(self, rng: Random, medium: Medium) -> str:
        length = self._length(rng)
        return self._running(rng, self._invented.line(rng, length + 1), length, medium)

    def _from_corpus(self, rng: Random, medium: Medium) -> str:
        corpus, length = self._corpus, self._length(rng)
        start = rng.randrange(len(corpus))
        space = corpus.rfind(" ", max(start - _LONGEST_WORD, 0), start)
        if space >= 0 or start < _LONGEST_WORD:
            start = space + 1
        while start and is_mark(corpus[start]):
            start -= 1
        return self._running(rng, corpus[start : start + length + _LONGEST_WORD], length, medium)

    def _length(self, rng: Random) -> int:
        return rng.randint(self._options.min_length, self._options.max_length)

    def _running(self, rng: Random, text: str, length: int, medium: Medium) -> str:
        options = self._options
        text = self._cut(rng, text, length)
        if rng.random() < options.vary:
            text = self._variation.varied(rng, text)
        if rng.random() < options.rare:
            text = self._variation.with_rare(rng, text)
        if medium in ("typed", "written"):
            text = self._variation.typed(text)
        elif medium == "sign":
            text = self._variation.lettered(rng, text)
        text = self._cut(rng, text, options.max_length)
        return text if len(text.strip()) >= options.min_length else ""

    def _cut(self, rng: Random, text: str, length: int) -> str:
        """End near `length`: between words, or now and then with a hyphen inside one."""
        options = self._options
        if options.max_words:
            text = " ".join(text.split(" ")[: options.max_words])
        if len(text) <= length:
            return text
        divisible = length > 12 and text[length - 3 : length + 1].isalpha() and "-" in self._allowed
        if divisible and text[length].islower() and rng.random() < 0.15:
            return text[: length - 1] + "-"
        before = text.rfind(" ", max(length - _LONGEST_WORD, options.min_length), length + 1)
        after = f"{text} ".find(" ", length, min(length + _LONGEST_WORD, options.max_length + 1))
        return text[: before if before > 0 else after if after > 0 else length]


def _read(paths: OneOrMore, encoding: str) -> dict[str, str]:
    key = "dataset.synth.encoding"
    texts = {path: read_text(os.path.expanduser(path), encoding, key) for path in listed(paths)}
    for path, text in texts.items():
        if not text.strip():
            raise CrnnError(f"{path} has no text")
    return texts


def _stand_in(symbol: str, allowed: frozenset[str]) -> str:
    """The nearest that is allowed: the other case, a plainer form, or else nothing."""
    plain = TYPEWRITER_KEYS.get(symbol) or unicodedata.normalize("NFD", symbol)[0]
    return next(filter(allowed.issuperset, (symbol.swapcase(), plain, plain.swapcase())), "")


def _fit_corpus(material: Material, allowed: frozenset[str]) -> str:
    counts = material.counts
    # Spaces stay even if the alphabet has none, to tell where words begin.
    table = {symbol: _stand_in(symbol, allowed) for symbol in counts.keys() - allowed - {" "}}
    lost = [symbol for symbol in table if not table[symbol]]
    total = counts.total() - counts[" "]
    _report("symbols of the corpus", sum(counts[symbol] for symbol in lost), total, lost)
    if not table:
        return material.corpus
    return " ".join(material.corpus.translate(str.maketrans(table)).split())


def _fit_words(words: list[str], allowed: frozenset[str]) -> list[str]:
    forms = ((word, word.lower(), word.upper()) for word in words)
    kept = [word for options in forms if (word := next(filter(allowed.issuperset, options), ""))]
    lost = set().union(*words) - allowed
    _report("entries of the word list", len(words) - len(kept), len(words), lost)
    return kept


def _report(what: str, lost: int, total: int, symbols: Iterable[str]) -> None:
    if not lost:
        return
    shown = "".join(sorted(symbols)[:40])
    fault = f"{lost:,} of the {total:,} {what} are beyond the alphabet or the fonts ({shown!r})"
    if lost > total / 2:
        raise CrnnError(f"{fault}; choose an alphabet and fonts for this script")
    tell(f"warning: {fault}, and are left out")
