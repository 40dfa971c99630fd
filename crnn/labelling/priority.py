"""The order in which lines are offered for typing."""

import math
from collections import Counter, defaultdict

from crnn.labelling.folder import CutLine, Entry, LineFolder

_FULL_LENGTH = 40


def most_instructive_first(folder: LineFolder) -> list[Entry]:
    """Lines without a label come first, and in a way that spreads them over the pages."""
    by_page, done = defaultdict(list), []
    taken: Counter[str] = Counter()
    for entry in folder.entries():
        if (state := folder.state(entry.line)) == "open":
            by_page[entry.page.key].append(entry)
        else:
            done.append(entry)
            taken[entry.page.key] += state == "confirmed"
    ranked, repeats = [], Counter[str]()
    for key, entries in by_page.items():
        entries.sort(key=lambda entry: -_worth(entry.line))
        for rank, entry in enumerate(entries, start=taken[key] + 1):
            repeats[entry.line.guess] += 1  # A running head teaches only once.
            ranked.append((_worth(entry.line) / rank**2 / repeats[entry.line.guess], entry))
    return [entry for _, entry in sorted(ranked, key=lambda each: -each[0])] + done


def _worth(line: CutLine) -> float:
    """Errors teach, but a short line that is doubtful throughout is mostly a stain or a rule."""
    length = max(len(line.guess), 1)
    legible = 1 - line.expected_errors / length
    return math.sqrt(line.expected_errors + 0.05) * legible**2 * min(length / _FULL_LENGTH, 1)
