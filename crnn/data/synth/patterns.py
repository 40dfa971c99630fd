"""Random strings that match a regular expression."""

import functools
import re
import string
import sys
from random import Random
from typing import NamedTuple

from crnn.errors import CrnnError
from crnn.patterns import Anchor, Atom, Choice, Node, Repeat, Series, parse_pattern

_MOST_EXTRA_REPEATS = 8
"""Where `*`, `+` and `{n,}` stop."""
_LONGEST = 1000
_ASCII = string.ascii_letters + string.digits + string.punctuation + " "
_BEYOND_ASCII = re.compile(r"[^ -~]|\\[xuUN0-7]")


class _Repeat(NamedTuple):
    part: "_Node"
    least: int
    most: int


_Node = str | list["_Node"] | tuple["_Node", ...] | _Repeat
"""One of the symbols of a string, all parts of a list, one part of a tuple, or a repeat."""


class Pattern:
    """`.`, `\\d`, `\\w` and `[^...]` draw on `symbols`. Choices that need others are left out."""

    def __init__(self, pattern: str, symbols: str | None) -> None:
        self._allowed = symbols
        self.symbols: set[str] = set()
        self._root = self._possible(parse_pattern(pattern)[1])
        if self._root is not None and _longest(self._root) > _LONGEST:
            raise CrnnError(f"the pattern {pattern!r} gives lines of over {_LONGEST} symbols")

    @property
    def possible(self) -> bool:
        return self._root is not None

    def line(self, rng: Random) -> str:
        return _sample(rng, self._root or [])

    def _possible(self, node: Node) -> _Node | None:
        """What is left of the node within the allowed symbols."""
        match node:
            case Atom(test):
                members = test.findall(self._allowed) if self._allowed else _members(test)
                self.symbols.update(members)
                return "".join(sorted(set(members))) or None
            case Anchor():
                return []
            case Series(parts):
                kept = [each for each in map(self._possible, parts) if each is not None]
                return kept if len(kept) == len(parts) else None
            case Choice(options):
                return tuple(x for x in map(self._possible, options) if x is not None) or None
            case Repeat(part, least, most):
                if (inner := self._possible(part)) is None:
                    return None if least else []
                return _Repeat(inner, least, least + _MOST_EXTRA_REPEATS if most is None else most)


def _members(test: re.Pattern[str]) -> list[str]:
    """Without an alphabet: those of ASCII, and any others that the atom spells out."""
    members = test.findall(_ASCII)
    if _BEYOND_ASCII.search(test.pattern) and not test.pattern.startswith("[^"):
        spelled = re.sub(r"\\.", lambda m: r"\x00" if m[0][1] in "dDsSwW" else m[0], test.pattern)
        members += re.findall(spelled, _all_symbols())
    return members


@functools.cache
def _all_symbols() -> str:
    return "".join(map(chr, [*range(0xA0, 0xD800), *range(0xE000, sys.maxunicode + 1)]))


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
