"""Finds the piece of a plain transcript that belongs to each line that was read.

Both are compared without spaces, case and accents. A line is placed where it alone fits, or next
to a neighbour that has been placed, so neither the transcript's line breaks nor its order matter.
It is labelled only if its piece resembles the reading and both ends of it are beyond doubt.
"""

import functools
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from crnn.decoding.symbols import is_unspaced
from crnn.evaluation.breakdown import changes

MAX_ERROR = 0.35
"""The share of a line's symbols in which it may differ from its piece."""
LEAST_TO_SEARCH = 10
"""A shorter reading could fit anywhere by chance."""
LEAST_LEAD = 10
"""By how many percent the best place must beat the next."""
MAX_SURPLUS = 3
"""Symbols in a row that only one side has. More are words that the other leaves out."""

_REACH = 8
_TAKEN = "\0"
_HYPHENS = "-¬⸗=‐‑\xad"
_ALIKE = str.maketrans(
    {
        **dict.fromkeys("‘’‚`´", "'"),
        **dict.fromkeys("“”„«»", '"'),
        **dict.fromkeys("–—−¬⸗‐‑\xad", "-"),
    }
)
_WORD = re.compile(r"\w{4,}")


class Match(NamedTuple):
    label: str | None
    doubt: str = ""
    """Why there is none."""


class _Span(NamedTuple):
    start: int
    end: int


class Transcription:
    """The text of a page, or of a document whose pages are matched one by one."""

    def __init__(self, text: str) -> None:
        self.text = text

    def match(self, readings: Sequence[str]) -> list[Match]:
        """`readings` are those of one page, in reading order."""
        return _Page(self._part_with(readings), readings).matches()

    def _part_with(self, readings: Sequence[str]) -> str:
        """Searching a whole book for each line would take quadratic time."""
        size = sum(map(len, readings)) + 500
        if len(self.text) < 6 * size:
            return self.text
        votes: defaultdict[int, float] = defaultdict(float)
        for word in set(_WORD.findall(" ".join(readings).casefold())):
            places = self._places.get(word, [])
            for block in {at // size for at in places} if len(places) < 200 else ():
                for near in (block - 1, block):
                    votes[near] += 1 / len(places)
        block = max(votes, key=votes.__getitem__, default=0)
        start = max(self.text.rfind(" ", 0, max(block - 1, 0) * size), 0)
        return self.text[start : (block + 3) * size]

    @functools.cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for word in _WORD.finditer(self.text):
            places[word[0].casefold()].append(word.start())
        return places


class _Page:
    def __init__(self, text: str, readings: Sequence[str]) -> None:
        self._text, self._readings = text, readings
        self._lines = ["".join(map(_folded, reading)) for reading in readings]
        self._folded = self._free = "".join(map(_folded, text))
        self._origins = [at for at, symbol in enumerate(text) for _ in _folded(symbol)]
        self._spans: dict[int, _Span] = {}
        self._is_cut = functools.cache(self._parts_words)

    def matches(self) -> list[Match]:
        longest_first = sorted(range(len(self._lines)), key=lambda at: -len(self._lines[at]))
        for is_last in (False, False, True):  # One round may leave a line only one place.
            for index in longest_first:
                if index not in self._spans and len(self._lines[index]) >= LEAST_TO_SEARCH:
                    self._search(index, is_last)
            self._place_neighbours()
        self._fill_gaps()
        self._settle_borders()
        return [self._judge(index) for index in range(len(self._lines))]

    def _parts_words(self, at: int) -> bool:
        """Whether a line may end before this symbol without a word being broken."""
        if not 0 < at < len(self._folded):
            return True
        before, after = self._origins[at - 1], self._origins[at]
        if any(map(str.isspace, self._text[before:after])):
            return True
        pair = self._text[before], self._text[after]
        return before != after and (self._folded[at - 1] == "-" or any(map(is_unspaced, pair)))

    def _search(self, index: int, may_tie: bool) -> None:
        """With `may_tie`, a line that stands in the text several times takes any of them."""
        line = self._lines[index]
        least = 100 * (1 - MAX_ERROR)
        if len(line) > 2 * len(self._free):
            return
        if best := fuzz.partial_ratio_alignment(line, self._free, score_cutoff=least):
            span = _Span(best.dest_start, best.dest_end)
            rival = fuzz.partial_ratio(
                line, _without(self._free, span), score_cutoff=least - LEAST_LEAD
            )
            if best.score - rival >= LEAST_LEAD or (may_tie and best.score == 100):
                self._take(
                    index, self._ends_near(span.start, index - 1), self._ends_near(span.end, index)
                )

    def _place_neighbours(self) -> None:
        count = len(self._lines)
        for index in range(count):
            before = self._spans.get(index - 1) if index else _Span(0, 0)
            if before and index not in self._spans:
                self._take(
                    index,
                    [before.end],
                    self._ends_near(before.end + len(self._lines[index]), index),
                )
        for index in reversed(range(count)):
            after = self._spans.get(index + 1) if index + 1 < count else _Span(len(self._free), 0)
            if after and index not in self._spans:
                self._take(
                    index,
                    self._ends_near(after.start - len(self._lines[index]), index - 1),
                    [after.start],
                )

    def _fill_gaps(self) -> None:
        """A page number may be all that is left between two lines, out of its order."""
        gaps = [_Span(*gap.span()) for gap in re.finditer(f"[^{_TAKEN}]+", self._free)]
        left = [index for index in range(len(self._lines)) if index not in self._spans]
        fits = [(index, gap) for index in left for gap in gaps if self._resembles(index, gap)]
        uses = Counter(itertools.chain.from_iterable(fits))
        for index, gap in fits:
            if uses[index] == uses[gap] == 1:
                self._take(index, [gap.start], [gap.end])

    def _settle_borders(self) -> None:
        """Lines that meet, or nearly, share the text between them as best fits both."""
        for first, second in itertools.pairwise(sorted(self._spans, key=self._spans.__getitem__)):
            (start, end), (next_start, next_end) = self._spans[first], self._spans[second]
            if next_start - end <= MAX_SURPLUS:
                cuts = (cut for cut in self._ends_near(end, first) if start < cut < next_end)
                costs = {cut: self._border_cost(first, second, cut) for cut in cuts}
                apart = self._cost(first, start, end) + self._cost(second, next_start, next_end)
                if costs and min(costs.values()) <= apart + next_start - end:
                    cut = min(costs, key=costs.__getitem__)
                    self._spans[first], self._spans[second] = (
                        _Span(start, cut),
                        _Span(cut, next_end),
                    )

    def _border_cost(self, first: int, second: int, cut: int) -> float:
        start, end = self._spans[first].start, self._spans[second].end
        return self._cost(first, start, cut) + self._cost(second, cut, end)

    def _within_reach(self, at: int) -> range:
        return range(max(at - _REACH, 0), min(at + _REACH, len(self._folded)) + 1)

    def _ends_near(self, at: int, index: int) -> list[int]:
        """Where that line could end. After a hyphen, it may be inside a word that was joined."""
        is_broken = index >= 0 and self._hyphen(index)
        return [
            cut
            for cut in self._within_reach(at)
            if self._is_cut(cut) or (is_broken and self._folded[cut] != "-")
        ]

    def _take(self, index: int, starts: list[int], ends: list[int]) -> None:
        spans = [
            _Span(a, b) for a in starts for b in ends if a < b and _TAKEN not in self._free[a:b]
        ]
        span = min(spans, key=lambda span: self._cost(index, *span), default=None)
        if span and self._resembles(index, span):
            self._spans[index] = span
            self._free = _without(self._free, span)

    def _hyphen(self, index: int) -> str:
        """The one that ends the reading, if any."""
        reading = self._readings[index].rstrip()
        return reading[-1] if len(reading) > 1 and reading[-1] in _HYPHENS else ""

    def _piece(self, index: int, start: int, end: int) -> str:
        return self._folded[start:end] + (
            "" if self._is_cut(end) else _folded(self._hyphen(index) or "-")
        )

    def _cost(self, index: int, start: int, end: int) -> float:
        """Of two equal fits, the one that breaks no word is better."""
        broken = (not self._is_cut(start)) + (not self._is_cut(end))
        return Levenshtein.distance(self._lines[index], self._piece(index, start, end)) + broken / 4

    def _resembles(self, index: int, span: _Span) -> bool:
        length, most = span.end - span.start, MAX_ERROR * len(self._lines[index])
        return (
            abs(length - len(self._lines[index])) <= most + 1 and self._cost(index, *span) <= most
        )

    def _judge(self, index: int) -> Match:
        if index not in self._spans:
            return Match(None, "no piece of the transcript resembles it")
        line, (start, end) = self._lines[index], self._spans[index]
        piece = self._piece(index, start, end)
        for ours, theirs in changes(piece, line):
            if abs(len(piece[ours]) - len(line[theirs])) > MAX_SURPLUS:
                return Match(None, "it has words that the transcript lacks, or the reverse")
        is_broken = not self._is_cut(end)
        if (is_broken and not self._hyphen(index)) or not (
            self._is_sure(index, at_end=False) and self._is_sure(index, at_end=True)
        ):
            return Match(None, "it is not clear where its text starts or ends")
        following = self._origins[end] if end < len(self._origins) else len(self._text)
        text = self._text[self._origins[start] : following].strip()
        if re.search(rf"\w[{_HYPHENS}] *\n", text):
            return Match(None, "the transcript breaks a word where the line does not")
        return Match(" ".join(text.split()) + (self._hyphen(index) if is_broken else ""))

    def _is_sure(self, index: int, *, at_end: bool) -> bool:
        line, (start, end) = self._lines[index], self._spans[index]
        cut, piece = end if at_end else start, self._piece(index, start, end)
        edge = slice(-2 - (not self._is_cut(cut)), None) if at_end else slice(2)
        is_exact = line[edge] == piece[edge]
        if not is_exact and not self._is_cut(cut):
            return False
        if cut in (0, len(self._folded)):
            return is_exact or len(line) - len(piece) <= 1
        meeting = (at for at, span in self._spans.items() if span[not at_end] == cut)
        other = next(meeting, None)

        def cost(at: int) -> float:
            if other is not None:
                return self._border_cost(*((index, other) if at_end else (other, index)), at)
            return self._cost(index, *((start, at) if at_end else (at, end)))

        # Where nothing claims the text beyond, the reading alone must show where the line stops.
        lead = 0.5 if is_exact or other is not None else 1.5
        own, rivals = cost(cut), self._ends_near(cut, index if at_end else index - 1)
        if any(cost(at) <= own + lead for at in rivals if at != cut):
            return False
        # A hyphen may have been missed, in a word that the transcript has joined.
        return is_exact or all(cost(at) > own - 1 for at in self._within_reach(cut))


@functools.cache
def _folded(symbol: str) -> str:
    plain = unicodedata.normalize("NFKD", symbol.translate(_ALIKE)).casefold()
    return "".join(
        c for c in plain if unicodedata.category(c)[0] not in "CZ" and not unicodedata.combining(c)
    )


def _without(text: str, span: _Span) -> str:
    return text[: span.start] + _TAKEN * (span.end - span.start) + text[span.end :]
