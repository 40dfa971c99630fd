"""Word-like text from an alphabet alone, for any script."""

import string
from collections import defaultdict
from random import Random

from fontTools.unicodedata import script

from crnn.data.synth.scripts import is_east_asian, is_invisible, is_mark

# Repeats in these lists stand for frequency.
_COMMON = """the the the the of of and and to to a a in in I is it that was for on with as he she
    by at be this from or had not but all were we you they which will would there their have one
    if so no up out my his her are been when who more than very just like over after first little
    good look off three people should don't it's I'll"""
_ONSETS = "b c c d d f f g h j k l l m m n n p p qu r r s s t t v w x y z bl br ch cl cr dr fl fr "
_ONSETS += "gr kn ph pl pr sh sp st str th th tr wh"
_VOWELS = "a a a a e e e e e i i i i o o o o u u y ai au ea ee ie io oo ou"
_CODAS = "b c ck ct d f ff g ght k l ll m mm n n nd ng nn nt p pp r r rm rn rt s ss st t tt w x z"
_ENDINGS = "s s e e ed ed er es ing ing ly y al tion ment ive"
_STOPS = ",,,,,,....;:?!-،،，，，。。、।"


class Invented:
    """Latin words are built from syllables. In other scripts, any letter may follow any other."""

    def __init__(self, symbols: str) -> None:
        allowed = set(symbols)
        self._space = " " * (" " in allowed)
        self._stops = [stop for stop in _STOPS if stop in allowed]
        self._capitals = allowed >= set(string.ascii_uppercase)
        self._lower = allowed >= set(string.ascii_lowercase)
        self._common = [word for word in _COMMON.split() if allowed >= set(word)] or ["A"]
        self._parts = [part.split() for part in (_ONSETS, _VOWELS, _CODAS, _ENDINGS)]
        self._marks: dict[str, str] = defaultdict(str)
        groups: dict[str, str] = defaultdict(str)
        for symbol in symbols:
            if is_mark(symbol):
                self._marks[script(symbol)] += symbol
            elif symbol.isalpha() and script(symbol) != "Zyyy":
                groups[script(symbol)] += symbol
        self._syllables = " " in allowed and (self._capitals or self._lower)
        self._digits = [symbol for symbol in symbols if symbol.isdecimal()]
        if not groups or ("Latn" in groups and not self._syllables):
            # Codes and numbers, in which anything may stand anywhere.
            others = (s for s in symbols if not (s.isalpha() or is_mark(s) or is_invisible(s)))
            groups["Latn"] += "".join(others)
        self._groups = list(groups.items())
        self._sizes = [len(letters) for _, letters in self._groups]

    def line(self, rng: Random, length: int) -> str:
        """At least `length` symbols, all in one script."""
        name, letters = rng.choices(self._groups, self._sizes)[0]
        unspaced = is_east_asian(letters[0]) and name != "Hang"
        space = "" if unspaced else self._space
        pieces, capital = [], rng.random() < 0.4
        while length > 0:
            if name == "Latn" and self._syllables:
                word = self._latin_word(rng, capital or rng.random() < 0.1)
            elif self._digits and rng.random() < 0.06:
                word = "".join(rng.choices(self._digits, k=rng.randint(1, 4)))
            else:
                word = self._any_word(rng, letters, self._marks[name] + self._marks["Zinh"])
            stop = rng.choice(self._stops) if self._stops and rng.random() < 0.15 else ""
            capital = stop in (".", "?", "!")
            pieces.append(word + stop + ("" if stop == "-" else space))
            length -= len(pieces[-1])
        return "".join(pieces)

    def _latin_word(self, rng: Random, capital: bool) -> str:
        if rng.random() < 0.3:
            word = rng.choice(self._common)
        else:
            onsets, vowels, codas, endings = self._parts
            word = ""
            for _ in range(rng.choice((1, 1, 1, 2, 2, 3))):
                if word or rng.random() < 0.8:
                    word += rng.choice(onsets)
                word += rng.choice(vowels)
                if rng.random() < 0.45:
                    word += rng.choice(codas)
            if rng.random() < 0.3:
                word += rng.choice(endings)
        if not self._lower:
            return word.upper()
        return word.capitalize() if capital and self._capitals else word

    @staticmethod
    def _any_word(rng: Random, letters: str, marks: str) -> str:
        chosen = rng.choices(letters, k=rng.randint(2, 7))
        if marks and rng.random() < 0.4:
            chosen = [letter + rng.choice(marks) * (rng.random() < 0.5) for letter in chosen]
        word = "".join(chosen)
        return word if word.isascii() else word[0] + _small(word[1:], letters)


def _small(text: str, letters: str) -> str:
    """In lower case, if the alphabet has that."""
    lower = text.lower()
    return lower if lower == text or set(lower) <= set(letters) else text
