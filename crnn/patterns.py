"""The regular expressions that `synth --pattern` draws from and `predict --pattern` keeps to.

Python's `re` checks the syntax and decides what each atom, such as `[^a-z]` or `\\d`, matches.
"""

import re
from typing import NamedTuple, NoReturn

from crnn.errors import CrnnError

MAX_NESTING = 50

_DAY, _MONTH = r"(0?[1-9]|1\d|2\d|3[01])", r"(0?[1-9]|1[0-2])"
_YEAR = r"(1[7-9]\d\d|20[0-4]\d)"
_MONTH_NAME = (
    r"((Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.?|(Jan|Febr)uary|March|April|May|June|July"
    r"|August|(Septem|Octo|Novem|Decem)ber)"
)
NAMED = {
    "date": rf"({_DAY}\.{_MONTH}\.|{_MONTH}/{_DAY}/|{_DAY}/{_MONTH}/)({_YEAR}|\d\d)"
    rf"|{_YEAR}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    rf"|{_DAY} {_MONTH_NAME} {_YEAR}|{_MONTH_NAME} {_DAY}, {_YEAR}",
    "time": r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?|([1-9]|1[0-2])[.:][0-5]\d ?([ap]\.m\.|[AP]M)",
    "amount": r"-?[$£€]?([1-9]\d{0,2}(,\d{3}){0,2}|\d{1,5})(\.\d\d)?"
    r"|-?([1-9]\d{0,2}(\.\d{3}){0,2}|\d{1,5}),\d\d( €)?",
    "number": rf"[1-9]\d{{0,2}}[.%)]?|\d{{1,6}}|{_YEAR}(-\d\d)?|[1-9]\d{{0,2}},\d{{3}}|\d\d?\.\d\d?"
    r"|\d?(1st|2nd|3rd|[04-9]th)|1[1-3]th|No\. [1-9]\d{0,3}|[1-9]/[2-9]"
    r"|X{0,2}(I{1,3}|IV|VI{0,3}|I?X)\.?",
    "code": r"[A-Z]{1,3}[-/ ]?\d{2,6}([-/][A-Z\d]{1,4})?|[A-Z\d]{4,10}|([A-Z]\.){1,4}",
}

_ATOM = re.compile(
    r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\(?:x..|u.{4}|U.{8}|N\{[^}]*\}|0[0-7]{0,2}|[0-7]{3}|[^1-9])|[^\\]",
    re.DOTALL,
)
_ANCHOR = re.compile(r"[$^]|\\[bBAZ]")
_COMMENT = re.compile(r"\(\?#(?:\\.|[^\\)])*\)|\(\?[aimsux]+\)", re.DOTALL)
_LAYOUT = re.compile(r"[ \t\n\r\f\v]+|#.*")
_GROUP = re.compile(r"\((?:\?([aimsux]*)(?:-([imsx]+))?:|\?P<\w+>|(?!\?))")
_REPEAT = re.compile(r"(?:([*+?])|\{(?!\})([0-9]*)(,?)([0-9]*)\})\??")
_BOUNDS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


class Atom(NamedTuple):
    """One symbol."""

    test: re.Pattern[str]


class Anchor(NamedTuple):
    """`^`, `$`, `\\b` and their like, which read nothing."""

    text: str
    position: int


class Series(NamedTuple):
    parts: tuple["Node", ...]


class Choice(NamedTuple):
    options: tuple[Series, ...]


class Repeat(NamedTuple):
    part: "Node"
    least: int
    most: int | None


Node = Atom | Anchor | Series | Choice | Repeat


def parse_pattern(pattern: str) -> tuple[re.Pattern[str], Choice]:
    """A regular expression or one of the named ones, both compiled and as a tree."""
    try:
        compiled = re.compile(NAMED.get(pattern, pattern))
    except (re.error, OverflowError, RecursionError) as error:
        raise CrnnError(f"the pattern '{pattern}' is no regular expression: {error}") from None
    return compiled, _Parser(compiled.pattern).choice(compiled.flags & ~re.UNICODE, 0)


def unsupported(pattern: str, cause: str, position: int) -> CrnnError:
    return CrnnError(f"the pattern '{pattern}': {cause} at position {position}")


class _Parser:
    """Trusts that the pattern compiles."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._at = pattern, 0

    def choice(self, flags: int, depth: int) -> Choice:
        options = [self._series(flags, depth)]
        while self._next(flags) == "|":
            self._at += 1
            options.append(self._series(flags, depth))
        return Choice(tuple(options))

    def _series(self, flags: int, depth: int) -> Series:
        parts = []
        while self._next(flags) not in ("", "|", ")"):
            parts.append(self._repeated(self._single(flags, depth), flags))
        return Series(tuple(parts))

    def _repeated(self, part: Node, flags: int) -> Node:
        self._next(flags)
        if not (repeat := self._take(_REPEAT)):
            return part
        if self._pattern.startswith("+", self._at):
            self._refuse("possessive repeats are not supported")
        sign, low, comma, high = repeat.groups()
        if sign:
            return Repeat(part, *_BOUNDS[sign])
        least = int(low or 0)
        return Repeat(part, least, (int(high) if high else None) if comma else least)

    def _single(self, flags: int, depth: int) -> Node:
        if group := self._take(_GROUP):
            if depth == MAX_NESTING:
                self._refuse(f"groups are nested more than {MAX_NESTING} deep")
            added, removed = map(_flags, group.groups(""))
            inner = self.choice((flags | added) & ~removed & ~re.UNICODE, depth + 1)
            self._at += 1
            return inner
        if self._pattern[self._at] == "(":
            self._refuse("look-around, back-references and atomic groups are not supported")
        if anchor := self._take(_ANCHOR):
            return Anchor(anchor[0], anchor.start())
        if not (atom := self._take(_ATOM)):
            self._refuse("back-references are not supported")
        return Atom(re.compile(atom[0], flags & ~re.VERBOSE))

    def _next(self, flags: int) -> str:
        """The next character that has a meaning."""
        while self._take(_COMMENT) or (flags & re.VERBOSE and self._take(_LAYOUT)):
            pass
        return self._pattern[self._at : self._at + 1]

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if match := token.match(self._pattern, self._at):
            self._at = match.end()
        return match

    def _refuse(self, cause: str) -> NoReturn:
        raise unsupported(self._pattern, cause, self._at)


def _flags(letters: str) -> int:
    return sum(re.RegexFlag[letter.upper()] for letter in set(letters))
