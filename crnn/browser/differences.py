"""Two texts side by side, with their differences cut out so that they can be seen."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from crnn.evaluation.breakdown import changes

# A letter with its marks, or a lam and an alef, is one shape, and half of one cannot be coloured.
_SHAPE = regex.compile(r"ل\p{M}*[اأإآ]\p{M}*|\X")
_INVISIBLE = regex.compile(r"((?! )[\p{Cc}\p{Z}\p{Default_Ignorable_Code_Point}])")
SIGNS = {
    "\t": "TAB",
    "\n": "LF",
    "\xa0": "NBSP",
    "\xad": "SHY",
    "\u200b": "ZWSP",
    "\u200c": "ZWNJ",
    "\u200d": "ZWJ",
    "\u200e": "LRM",
    "\u200f": "RLM",
    "\ufeff": "BOM",
}


class Piece(NamedTuple):
    text: str
    kind: Literal["same", "different", "sign"]
    """A sign stands for an invisible symbol that differs."""


def marked_differences(label: str, reading: str) -> tuple[list[Piece], list[Piece]]:
    left, right = _SHAPE.findall(label), _SHAPE.findall(reading)
    found = changes(left, right)
    return (
        list(_pieces(left, [change.label_part for change in found])),
        list(_pieces(right, [change.reading_part for change in found])),
    )


def _pieces(shapes: list[str], different: list[slice]) -> Iterator[Piece]:
    done = 0
    for part in (*different, slice(len(shapes), len(shapes))):
        if same := "".join(shapes[done : part.start]):
            yield Piece(same, "same")
        for text in filter(None, _INVISIBLE.split("".join(shapes[part]))):
            if _INVISIBLE.fullmatch(text):
                yield Piece(SIGNS.get(text, f"U+{ord(text):04X}"), "sign")
            else:
                yield Piece(text, "different")
        done = part.stop
