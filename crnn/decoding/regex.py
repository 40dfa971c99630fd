"""The position automaton of a regular expression (Glushkov's construction)."""

import re
from typing import NamedTuple

from crnn.errors import CrnnError
from crnn.patterns import Anchor, Atom, Choice, Node, Repeat, Series, parse_pattern, unsupported

MAX_POSITIONS = 1000
"""The limit on a pattern's length, and on its atoms once counted repeats are written out."""


class _Part(NamedTuple):
    """A subexpression: where it can start and end, and whether it can be empty."""

    first: frozenset[int] = frozenset()
    last: frozenset[int] = frozenset()
    optional: bool = True


class Regex:
    """Position 0 is the start. Every other position reads one symbol that its atom matches."""

    def __init__(self, pattern: str) -> None:
        if len(pattern) > MAX_POSITIONS:
            raise CrnnError(f"--pattern is longer than the limit of {MAX_POSITIONS} characters")
        self.name = pattern
        self.compiled, tree = parse_pattern(pattern)
        self.atoms = [re.compile("(?!)")]
        self.follow: list[set[int]] = [set()]
        whole = self._build(Choice(tuple(map(_without_outer_anchors, tree.options))))
        self.finals = self._join(_Part(last=frozenset({0}), optional=False), whole).last

    def _build(self, node: Node) -> _Part:
        match node:
            case Atom(test):
                if len(self.atoms) > MAX_POSITIONS:
                    raise CrnnError(f"--pattern repeats past the limit of {MAX_POSITIONS} symbols")
                self.atoms.append(test)
                self.follow.append(set())
                position = frozenset({len(self.atoms) - 1})
                return _Part(position, position, optional=False)
            case Series(parts):
                whole = _Part()
                for part in parts:
                    whole = self._join(whole, self._build(part))
                return whole
            case Choice(options):
                firsts, lasts, optionals = zip(*map(self._build, options), strict=True)
                return _Part(frozenset().union(*firsts), frozenset().union(*lasts), any(optionals))
            case Repeat():
                return self._repeat(*node)
            case _:
                cause = "word boundaries and inner anchors are not supported"
                raise unsupported(self.name, cause, node.position)

    def _repeat(self, part: Node, least: int, most: int | None) -> _Part:
        positions = len(self.atoms)
        copies = [self._build(part)]
        if len(self.atoms) == positions:
            return _Part()
        while len(copies) < (most or least):
            copies.append(self._build(part))
        if most is None:
            self._join(copies[-1], copies[-1])
        whole = _Part()
        for index, copy in reversed(list(enumerate(copies[:most]))):
            whole = self._join(copy, whole)
            whole = whole._replace(optional=whole.optional or index >= least)
        return whole

    def _join(self, left: _Part, right: _Part) -> _Part:
        for position in left.last:
            self.follow[position] |= right.first
        return _Part(
            left.first | right.first if left.optional else left.first,
            left.last | right.last if right.optional else right.last,
            left.optional and right.optional,
        )


def _without_outer_anchors(option: Series) -> Series:
    """The pattern always spans the whole line, so these add nothing."""
    parts = list(option.parts)
    for end, anchors in ((0, ("^", r"\A")), (-1, ("$", r"\Z"))):
        if parts and isinstance(part := parts[end], Anchor) and part.text in anchors:
            del parts[end]
    return Series(tuple(parts))
