"""Random strings that match a regular expression."""

import re
import string
from random import Random
from re import _parser  # type: ignore[attr-defined]  # The only parser of Python's own syntax.
from typing import Any, NamedTuple

from crnn.errors import CrnnError

_DAY, _MONTH, _YEAR = r"(0?[1-9]|1\d|2[0-8]|30)", r"(0?[1-9]|1[0-2])", r"(1[7-9]\d\d|20[0-4]\d)"
_MONTH_NAME = r"(Jan|Feb|Mar|Apr|Aug|Sept|Oct|Nov|Dec)\.?|January|March|May|June|July|October"
NAMED = {
    "date": rf"{_DAY}\.{_MONTH}\.{_YEAR}|{_MONTH}/{_DAY}/\d\d|{_YEAR}-(0[1-9]|1[0-2])-[012][1-8]"
    rf"|{_DAY} ({_MONTH_NAME}) {_YEAR}|({_MONTH_NAME}) {_DAY}, {_YEAR}",
    "time": r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?|([1-9]|1[0-2])[.:][0-5]\d ?([ap]\.m\.|[AP]M)",
    "amount": r"[$£€]?[1-9]\d{0,2}(,\d{3}){0,2}(\.\d\d)?|-?[1-9]\d{0,2}(\.\d{3})?,\d\d( €)?",
    "number": rf"[1-9]\d{{0,2}}[.%)]?|\d{{1,6}}|{_YEAR}(-\d\d)?|[1-9]\d{{0,2}},\d00|\d\d?\.\d\d?"
    r"|\d?(1st|2nd|3rd|[4-9]th)|No\. [1-9]\d{0,3}|[1-9]/[2-9]|X{0,2}(I{1,3}|IV|VI{0,3}|IX)\.?",
    "code": r"[A-Z]{1,3}[-/ ]?\d{2,6}([-/][A-Z\d]{1,4})?|[A-Z\d]{4,10}|([A-Z]\.){1,4}",
}

_MOST_EXTRA_REPEATS = 8
"""Where `*`, `+` and `{n,}` stop."""
_LONGEST = 1000
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


class _Repeat(NamedTuple):
    part: "_Node"
    least: int
    most: int


_Node = str | list["_Node"] | tuple["_Node", ...] | _Repeat
"""One of the symbols of a string, all parts of a list, one part of a tuple, or a repeat."""


class Pattern:
    """`.`, `\\d`, `\\w` and `[^...]` draw on `symbols`. Choices that need others are left out."""

    def __init__(self, pattern: str, symbols: str | None) -> None:
        self._name, self._allowed = pattern, symbols
        self.symbols: set[str] = set()
        try:
            parsed = _parser.parse(NAMED.get(pattern, pattern))
        except (re.error, OverflowError) as error:
            raise CrnnError(f"the pattern {pattern!r} is no regular expression: {error}") from error
        self._root = self._sequence(parsed)
        if self._root is not None and _longest(self._root) > _LONGEST:
            raise CrnnError(f"the pattern {pattern!r} gives lines of over {_LONGEST} symbols")

    @property
    def possible(self) -> bool:
        return self._root is not None

    def line(self, rng: Random) -> str:
        return _sample(rng, self._root or [])

    def _sequence(self, items: Any) -> _Node | None:
        parts = [self._node(str(operator), value) for operator, value in items]
        return None if None in parts else [part for part in parts if part is not None]

    def _node(self, operator: str, value: Any) -> _Node | None:
        match operator:
            case "LITERAL":
                return self._one_of([(operator, value)])
            case "NOT_LITERAL":
                return self._one_of([("NEGATE", None), ("LITERAL", value)])
            case "ANY":
                return self._one_of([("NEGATE", None)])
            case "IN":
                return self._one_of([(str(kind), item) for kind, item in value])
            case "AT":
                return []
            case "SUBPATTERN":
                return self._sequence(value[-1])
            case "BRANCH":
                branches = map(self._sequence, value[1])
                return tuple(branch for branch in branches if branch is not None) or None
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, items = value
                if (part := self._sequence(items)) is None:
                    return None if least else []
                endless = most == _parser.MAXREPEAT
                return _Repeat(part, least, least + _MOST_EXTRA_REPEATS if endless else most)
        raise CrnnError(
            f"the pattern {self._name!r} has a back-reference, a look-around or an atomic part, "
            "which cannot be generated; spell out the alternatives"
        )

    def _one_of(self, items: list[tuple[str, Any]]) -> str | None:
        pool = self._allowed or string.ascii_letters + string.digits + string.punctuation + " "
        members: set[str] = set()
        for kind, value in items:
            if kind == "LITERAL":
                members.add(chr(value))
            elif kind == "RANGE":
                members.update(map(chr, range(value[0], value[1] + 1)))
            elif kind == "CATEGORY":
                escape = _CATEGORIES[str(value).rpartition("_")[2]]
                members.update(re.findall(escape.upper() if "NOT" in str(value) else escape, pool))
        if items[0][0] == "NEGATE":
            members = set(pool) - members
        if self._allowed is not None:
            members.intersection_update(self._allowed)
        self.symbols |= members
        return "".join(sorted(members)) or None


def _sample(rng: Random, node: _Node) -> str:
    if isinstance(node, str):
        return rng.choice(node)
    if isinstance(node, list):
        return "".join([_sample(rng, part) for part in node])
    if isinstance(node, _Repeat):
        return _sample(rng, [node.part] * rng.randint(node.least, node.most))
    return _sample(rng, rng.choice(node))


def _longest(node: _Node) -> int:
    if isinstance(node, str):
        return 1
    if isinstance(node, _Repeat):
        return node.most * max(_longest(node.part), 1)
    return sum(map(_longest, node)) if isinstance(node, list) else max(map(_longest, node))
