"""Turns a regular expression into an automaton over a model's labels, in the search's order."""

import re
import unicodedata
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from crnn.alphabet import Alphabet
from crnn.decoding.regex import Regex
from crnn.decoding.transcriber import runs_right_to_left
from crnn.errors import CrnnError
from crnn.ext import _search
from crnn.text import Direction

MAX_TRANSITIONS = 1_000_000


class _Group(NamedTuple):
    """Symbols that the automaton cannot tell apart."""

    atoms: frozenset[re.Pattern[str]]
    goes_left: bool = False
    goes_right: bool = False


class _Run(NamedTuple):
    """Inside a stretch of left-to-right text, which is met from its last symbol to its first."""

    before: int
    last: int
    current: int


def compile_pattern(regex: Regex, alphabet: Alphabet, direction: Direction) -> _search.Pattern:
    atoms = set(regex.atoms)

    def group_of(symbol: str) -> _Group:
        matching = frozenset(atom for atom in atoms if atom.fullmatch(symbol))
        if direction == "ltr":
            return _Group(matching)
        goes_right = unicodedata.bidirectional(symbol) in ("L", "EN", "AN")
        return _Group(matching, runs_right_to_left(symbol), goes_right)

    ids: dict[_Group, int] = {}
    labels = [0, *(ids.setdefault(group_of(symbol), len(ids)) for symbol in alphabet.symbols)]

    def onward(position: int, group: _Group) -> list[int]:
        return [after for after in regex.follow[position] if regex.atoms[after] in group.atoms]

    if direction == "ltr":
        targets, finals = _explore(0, list(ids), onward, regex.finals.__contains__)
    else:
        walk = _RightToLeft(regex, list(ids))
        targets, finals = _explore(walk.start, list(ids), walk.onward, walk.is_final)
    needs = _distances(targets, finals)
    if 0 not in needs:
        raise CrnnError(f"--pattern '{regex.name}' matches no text in the model's alphabet")
    alive = [[[state for state in cell if state in needs] for cell in row] for row in targets]
    return _search.Pattern(labels, alive, [needs.get(state, 0) for state in range(len(alive))])


class _RightToLeft:
    """Accepts a line from its right end, where numbers and Latin words come backwards.

    Whether the punctuation near them turns with them depends on the context, so both ways are
    accepted here, and the decoder checks each finished reading against the pattern itself.
    """

    start: int | _Run = 0

    def __init__(self, regex: Regex, groups: list[_Group]) -> None:
        self._regex = regex
        self._run_atoms = {atom for group in groups if not group.goes_left for atom in group.atoms}
        self._preceding: list[set[int]] = [set() for _ in regex.atoms]
        for position, following in enumerate(regex.follow):
            for after in following:
                self._preceding[after].add(position)
        self._in_run_after = cache(self._find_run_after)

    def onward(self, state: int | _Run, group: _Group) -> Iterator[int | _Run]:
        def reading(positions: Iterable[int]) -> Iterator[int]:
            return (at for at in positions if self._regex.atoms[at] in group.atoms)

        if not group.goes_right and (end := self._end(state)) is not None:
            yield from reading(self._regex.follow[end])
        if group.goes_left:
            return
        if isinstance(state, _Run):
            earlier = self._preceding[state.current] & self._in_run_after(state.before)
            yield from (state._replace(current=at) for at in reading(earlier))
        else:
            yield from (_Run(state, at, at) for at in reading(self._in_run_after(state)))

    def is_final(self, state: int | _Run) -> bool:
        return self._end(state) in self._regex.finals

    def _end(self, state: int | _Run) -> int | None:
        """The position that the text has reached, unless it is in a run that cannot stop yet."""
        if isinstance(state, _Run):
            return state.last if state.current in self._regex.follow[state.before] else None
        return state

    def _find_run_after(self, position: int) -> set[int]:
        found: set[int] = set()
        waiting = [position]
        while waiting:
            new = self._regex.follow[waiting.pop()] - found
            new = {at for at in new if self._regex.atoms[at] in self._run_atoms}
            found |= new
            waiting += new
        return found


def _explore[State: Hashable](
    start: State,
    groups: list[_Group],
    onward: Callable[[State, _Group], Iterable[State]],
    is_final: Callable[[State], bool],
) -> tuple[list[list[list[int]]], list[int]]:
    """Numbers the reachable states. Gives the targets by state and group, and the final states."""
    ids, states = {start: 0}, [start]

    def number(state: State) -> int:
        if state not in ids:
            ids[state] = len(states)
            states.append(state)
        return ids[state]

    targets, size = [], 0
    for state in states:
        targets.append([list(map(number, onward(state, group))) for group in groups])
        size += sum(len(cell) or 1 for cell in targets[-1])
        if size > MAX_TRANSITIONS:
            raise CrnnError(
                f"--pattern needs more than the limit of {MAX_TRANSITIONS:,} transitions; "
                "write long counted repeats with + or *"
            )
    return targets, [ids[state] for state in states if is_final(state)]


def _distances(targets: list[list[list[int]]], finals: list[int]) -> dict[int, int]:
    """The fewest symbols to a final state, for each state that can reach one."""
    sources: list[set[int]] = [set() for _ in targets]
    for state, row in enumerate(targets):
        for target in set().union(*row):
            sources[target].add(state)
    distances = dict.fromkeys(finals, 0)
    waiting = deque(finals)
    while waiting:
        state = waiting.popleft()
        for source in sources[state]:
            if source not in distances:
                distances[source] = distances[state] + 1
                waiting.append(source)
    return distances
