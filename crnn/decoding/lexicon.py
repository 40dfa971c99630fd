"""Lists of words, or of whole lines, that the search keeps to."""

import os
import re
from collections.abc import Iterable

from crnn.alphabet import Alphabet, describe_symbol
from crnn.decoding.symbols import is_letter, is_unspaced
from crnn.errors import CrnnError, tell
from crnn.ext import _search
from crnn.files import read_text
from crnn.text import Direction, TextRules, to_display

_COUNTED = re.compile(r"[^\W\d]+[ ,;]+\d+")


def read_lexicon(path: str | os.PathLike[str], rules: TextRules, whole_line: bool) -> list[str]:
    rows = [row.strip() for row in read_text(os.fspath(path)).split("\n")]
    for number, row in enumerate(rows, start=1):
        if "\t" in row:
            raise CrnnError(f"{path}:{number} has several columns; write one entry a line")
    if not any(rows):
        raise CrnnError(f"{path} has no entries")
    entries = [rules.apply(row) for row in rows if row]
    if not whole_line and 2 * sum(map(bool, map(_COUNTED.fullmatch, entries))) > len(entries):
        raise CrnnError(f"{path} has a number after its words; remove that column")
    return entries


def compile_lexicon(
    entries: Iterable[str], alphabet: Alphabet, direction: Direction, whole_line: bool
) -> _search.Lexicon:
    entries = [entry for entry in entries if entry]
    is_writable = frozenset(alphabet.symbols).issuperset
    usable = list(filter(is_writable, entries))
    if not entries:
        raise CrnnError("the lexicon has no entries")
    if len(usable) < len(entries):
        example = next(entry for entry in entries if not is_writable(entry))
        problem = (
            f"the model cannot write {len(entries) - len(usable):,} of the lexicon's "
            f"{len(entries):,} entries: {example[:40]!r}, for one, has "
            f"{describe_symbol(alphabet.unknown(example)[0])}"
        )
        if not usable:
            raise CrnnError(problem)
        tell(problem)
    step = -1 if direction == "rtl" else 1  # The search runs the way the script does.
    spellings = [to_display(entry, direction)[::step] for entry in usable]
    separators = [False, *(not is_letter(symbol) for symbol in alphabet.symbols)]
    unspaced = [False, *map(is_unspaced, alphabet.symbols)]
    return _search.Lexicon(spellings, alphabet.symbols, separators, unspaced, whole_line)
