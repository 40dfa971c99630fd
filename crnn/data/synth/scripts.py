"""What each writing system asks of the renderer."""

import unicodedata
from functools import cache

from fontTools.unicodedata import script

# ISO 15924 codes. Zyyy is what all scripts share (digits, punctuation), Zinh their accents.
_SIDE_BY_SIDE = {"Latn", "Grek", "Cyrl", "Armn", "Geor", "Ethi", "Cher", "Cans", "Zyyy", "Zzzz"}
_EAST_ASIAN = {"Hani", "Hira", "Kana", "Hang", "Bopo", "Yiii"}
_ONE_FORM = {"Hebr", "Thai", "Laoo", "Zinh"}


def is_mark(symbol: str) -> bool:
    return unicodedata.category(symbol).startswith("M")


def is_invisible(symbol: str) -> bool:
    """A space, or a control of joining or direction."""
    return unicodedata.category(symbol) in ("Zs", "Cf")


def is_east_asian(symbol: str) -> bool:
    return script(symbol) in _EAST_ASIAN


@cache
def needs_shaping(symbol: str) -> bool:
    """Whether its form or its place depends on its neighbours."""
    return (
        is_mark(symbol)
        or unicodedata.category(symbol) == "Cf"
        or unicodedata.bidirectional(symbol) in ("R", "AL")
        or not (script(symbol) in _SIDE_BY_SIDE or is_east_asian(symbol))
    )


@cache
def is_typable(symbol: str) -> bool:
    """Whether it fits the narrow cell of a typewriter."""
    return not needs_shaping(symbol) and unicodedata.east_asian_width(symbol) not in ("W", "F")


@cache
def changes_form(symbol: str) -> bool:
    """Whether a font needs substitution rules to draw it within a word."""
    return script(symbol) not in _SIDE_BY_SIDE | _EAST_ASIAN | _ONE_FORM
