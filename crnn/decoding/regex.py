"""Parses a regular expression into its position automaton (Glushkov's construction).

Python's `re` checks the syntax and decides what each atom, such as `[^a-z]` or `\\d`, matches.
"""

import re
from typing import NamedTuple, NoReturn

from crnn.errors import CrnnError

MAX_POSITIONS = 1000
"""The limit on a pattern's length, and on its atoms once counted repeats are written out."""
MAX_NESTING = 50

_ATOM = re.compile(
    r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\(?:x..|u.{4}|U.{8}|N\{[^}]*\}|0[0-7]{0,2}|[^1-9bBAZ])|[^\\^$]",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?[ais]+\)")
_GROUP = re.compile(r"\((?:\?:|\?P<\w+>|(?!\?))")
# The pattern always spans the whole line, so anchors at the ends of its options add nothing.
_START = re.compile(r"\^|\\A")
_END = re.compile(r"(?:\$|\\Z)(?=\||\Z)")
_REPEAT = re.compile(r"(?:([*+?])|\{(?!\})(\d*)(,?)(\d*)\})\??")
_BOUNDS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


class _Part(NamedTuple):
    """A subexpression: where it can start and end, and whether it can be empty."""

    first: frozenset[int] = frozenset()
    last: frozenset[int] = frozenset()
    optional: bool = True


class Regex:
    """Position 0 is the start. Every other position reads one symbol that its atom matches."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._at = pattern, 0
        if len(pattern) > MAX_POSITIONS:
            raise CrnnError(f"--pattern is longer than the limit of {MAX_POSITIONS} characters")
        try:
            self.compiled = re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise CrnnError(f"--pattern '{pattern}': {error}") from None
        self.atoms = [""]
        self.follow: list[set[int]] = [set()]
        self._take(_FLAGS)
        self.finals = self._join(_Part(last=frozenset({0}), optional=False), self._choice(0)).last

    def _fail(self, cause: str) -> NoReturn:
        raise CrnnError(f"--pattern '{self._pattern}': {cause} at position {self._at}")

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if match := token.match(self._pattern, self._at):
            self._at = match.end()
        return match

    def _peek(self) -> str:
        return self._pattern[self._at : self._at + 1]

    def _choice(self, depth: int) -> _Part:
        options = [self._sequence(depth)]
        while self._peek() == "|":
            self._at += 1
            options.append(self._sequence(depth))
        firsts, lasts, optionals = zip(*options, strict=True)
        return _Part(frozenset().union(*firsts), frozenset().union(*lasts), any(optionals))

    def _sequence(self, depth: int) -> _Part:
        whole = _Part()
        if depth == 0:
            self._take(_START)
        while self._peek() not in ("", "|", ")") and not (depth == 0 and self._take(_END)):
            whole = self._join(whole, self._repeated(depth))
        return whole

    def _repeated(self, depth: int) -> _Part:
        start, positions = self._at, len(self.atoms)
        copies = [self._single(depth)]
        repeat = self._take(_REPEAT)
        if not repeat:
            return copies[0]
        if self._peek() == "+":
            self._fail("possessive repeats are not supported")
        if len(self.atoms) == positions:
            return _Part()
        sign, low, comma, high = repeat.groups()
        least, most = _BOUNDS.get(sign) or (int(low or 0), int(high) if high else None)
        if not sign and not comma:
            most = least
        while len(copies) < (most or least):
            self._at = start
            copies.append(self._single(depth))
        self._at = repeat.end()
        if most is None:
            self._join(copies[-1], copies[-1])
        whole = _Part()
        for index, copy in reversed(list(enumerate(copies[:most]))):
            whole = self._join(copy, whole)
            whole = whole._replace(optional=whole.optional or index >= least)
        return whole

    def _single(self, depth: int) -> _Part:
        if self._take(_GROUP):
            if depth == MAX_NESTING:
                self._fail(f"groups are nested more than {MAX_NESTING} deep")
            part = self._choice(depth + 1)
            self._at += 1
            return part
        if self._peek() == "(":
            self._fail("look-around, comments and flags other than (?i) are not supported")
        if len(self.atoms) > MAX_POSITIONS:
            self._fail(f"repeats pass the limit of {MAX_POSITIONS} symbols")
        atom = self._take(_ATOM)
        if not atom:
            self._fail("back-references, word boundaries and inner anchors are not supported")
        self.atoms.append(atom[0])
        self.follow.append(set())
        position = frozenset({len(self.atoms) - 1})
        return _Part(position, position, optional=False)

    def _join(self, left: _Part, right: _Part) -> _Part:
        for position in left.last:
            self.follow[position] |= right.first
        return _Part(
            left.first | right.first if left.optional else left.first,
            left.last | right.last if right.optional else right.last,
            left.optional and right.optional,
        )
