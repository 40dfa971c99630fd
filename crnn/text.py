"""How labels are normalised, and the order in which their symbols appear on the page.

Display order is a pure rearrangement of the logical text: nothing is dropped, and a bracket keeps
its code point where it is drawn mirrored. Text that is all right-to-left is simply reversed.
"""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from bidi import get_display

from crnn.records import Record

Direction = Literal["ltr", "rtl"]

_RIGHT_TO_LEFT = frozenset({"R", "AL"})
_LEFT_TO_RIGHT = frozenset({"L", "EN", "AN"})
_RTL_BLOCKS = re.compile(
    "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_MIRRORED = str.maketrans("()[]{}", ")(][}{")
_BRACKET_PAIR = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_LEVEL = re.compile(r"Level\(\n *(\d+)")
# Reversed, a vowel mark comes before its letter and would take the direction of another neighbour.
_MARKS_AS_LETTERS = {
    code: "א" if code < 0x600 else "ا"
    for code in range(0x590, 0x900)
    if unicodedata.bidirectional(chr(code)) == "NSM"
}


class TextRules(Record, frozen=True):
    """Applied alike to labels in training and in scoring."""

    normalization: Literal["NFC", "NFKC", "NFD", "none"] = "NFC"
    whitespace: Literal["collapse", "keep"] = "collapse"
    """`collapse` trims both ends and turns each run of white space into one space."""
    fold_case: bool = False

    def apply(self, text: str) -> str:
        text = self._normalized(text)
        if self.fold_case:
            # Not `casefold`, which would rewrite ß and ſ. NFKC can bring capitals, so it is first.
            text = self._normalized(text.lower())
        return " ".join(text.split()) if self.whitespace == "collapse" else text

    def _normalized(self, text: str) -> str:
        form = self.normalization
        return text if form == "none" else unicodedata.normalize(form, text)


def direction_of(texts: Iterable[str] | Counter[str]) -> Direction:
    """The direction of most letters, in some texts or in counts of their symbols."""
    counts = texts if isinstance(texts, Counter) else Counter(itertools.chain.from_iterable(texts))
    letters: Counter[str] = Counter()
    for symbol, count in counts.items():
        letters[unicodedata.bidirectional(symbol)] += count
    return "rtl" if letters["R"] + letters["AL"] > letters["L"] else "ltr"


def to_display(text: str, direction: Direction) -> str:
    """Logical order to left-to-right order on the page, which is the order of the frames."""
    base = line_direction(text, direction)
    return _arranged(text, _display_order(text, base)) if base else text


def to_logical(display_text: str, direction: Direction) -> str:
    return _arranged(display_text, logical_order(display_text, direction))


def logical_order(display_text: str, direction: Direction) -> list[int]:
    """The indices of the display text's symbols, in the order in which they are read.

    The bidirectional algorithm has no inverse: several texts can look alike. Of the likely
    readings, this takes one that does display as given, with as many closed brackets as possible.
    """
    base = line_direction(display_text, direction)
    if not base:
        return list(range(len(display_text)))
    if not _classes(display_text) & _LEFT_TO_RIGHT:
        return _display_order(display_text, base)

    def merit(order: list[int]) -> tuple[bool, int]:
        text = _arranged(display_text, order)
        shown = _arranged(text, _display_order(text, base))
        return shown == display_text, len(_BRACKET_PAIR.findall(text))

    return max(_readings(display_text, base), key=merit)


def _readings(display_text: str, base: Direction) -> Iterator[list[int]]:
    # Whether a number holds on to its signs depends on the script read before it, to its right.
    # So the line is tried behind a letter of its script, and then from its right end.
    context = "ا" if base == "rtl" and "AL" in _classes(display_text) else " "
    for text in dict.fromkeys([display_text, display_text.translate(_MIRRORED)]):
        yield [index - 1 for index in _display_order(context + text, base) if index]
    last = len(display_text) - 1
    yield [last - index for index in reversed(_display_order(display_text[::-1], base))]


def line_direction(text: str, direction: Direction) -> Direction | None:
    """A line in one script runs that script's way; `direction` settles the others.

    None means that nothing moves. The answer does not depend on the order of the symbols.
    """
    if direction == "ltr" and (text.isascii() or not _RTL_BLOCKS.search(text)):
        return None
    classes = _classes(text)
    if classes & _RIGHT_TO_LEFT:
        return direction if "L" in classes else "rtl"
    return None if "L" in classes or direction == "ltr" else "rtl"


def _display_order(text: str, base: Direction) -> list[int]:
    order = list(range(len(text)))
    if not _classes(text) & _LEFT_TO_RIGHT:
        return order[::-1]
    levels = _levels(text.translate(_MARKS_AS_LETTERS), base)
    for level in range(max(levels), 0, -1):  # Rule L2 of Unicode's annex 9.
        turned = [own >= level for own in levels]
        runs = itertools.groupby(order, key=turned.__getitem__)
        order = [index for turn, run in runs for index in list(run)[:: -1 if turn else 1]]
    return order


def _levels(text: str, base: Direction) -> list[int]:
    """Embedding levels. python-bidi gives them only in its report, one for each UTF-8 byte."""
    report = str(get_display(text, base_dir="R" if base == "rtl" else "L", debug=True))
    levels = zip(text.encode(), _LEVEL.findall(report), strict=False)
    return [int(level) for byte, level in levels if not 0x80 <= byte < 0xC0]


def _classes(text: str) -> set[str]:
    return set(map(unicodedata.bidirectional, set(text)))


def _arranged(text: str, order: list[int]) -> str:
    return "".join([text[index] for index in order])
