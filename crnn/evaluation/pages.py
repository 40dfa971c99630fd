"""Scores whole pages, whose lines are found anew. Their XML is only the truth."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from crnn.data.page_line import PageLine
from crnn.data.sample import Sample
from crnn.errors import CrnnError
from crnn.pages.layout import TextLine
from crnn.pages.matching import match_lines
from crnn.records import Record

_FOLDED = {"'": "‘’‚‛ʼ´`′‹›", '"': "“”„‟«»″", "-": "‐‑‒–—―−¬⸗\xad", "s": "ſ"}
_FOLDING = str.maketrans({each: plain for plain, forms in _FOLDED.items() for each in forms})


class PageCounts(NamedTuple):
    symbols: int
    symbol_edits: int
    words: int
    read_words: int
    shared_words: int
    lines: int
    boxes: int
    found_lines: int


class PageSummary(Record, frozen=True):
    """Rates are fractions."""

    cer: float
    """Over each page's text in reading order."""
    word_error: float
    """1 - F1 of each page's words, in any order."""
    lines_found: float
    boxes_per_line: float
    pages: int
    lines: int


def true_pages(samples: Iterable[Sample]) -> dict[str, list[TextLine]]:
    """Each page's lines with their labels, by the path of its image."""
    pages: dict[str, list[TextLine]] = {}
    for sample in samples:
        if not isinstance(sample.image, PageLine):
            raise CrnnError(
                f"{sample.id} is not a line of PAGE XML or ALTO; finding lines needs such pages"
            )
        pages.setdefault(sample.image.path, []).append(replace(sample.image.line, text=sample.text))
    return pages


def count_page(
    truth: Sequence[TextLine], found: Sequence[TextLine], normalize: Callable[[str], str] = str
) -> PageCounts:
    words, read = _words(truth, normalize), _words(found, normalize)
    text, shared = " ".join(words), (Counter(words) & Counter(read)).total()
    boxes = [[line.box for line in lines if line.outline] for lines in (truth, found)]
    edits = Levenshtein.distance(text, " ".join(read))
    counts = len(text), edits, len(words), len(read), shared
    return PageCounts(*counts, len(boxes[0]), len(boxes[1]), len(match_lines(*boxes)))


def summarize_pages(pages: Sequence[PageCounts]) -> PageSummary:
    """The summary of at least one page."""
    total = PageCounts(*map(sum, zip(*pages, strict=True)))
    return PageSummary(
        cer=total.symbol_edits / max(total.symbols, 1),
        word_error=1 - 2 * total.shared_words / max(total.words + total.read_words, 1),
        lines_found=total.found_lines / max(total.lines, 1),
        boxes_per_line=total.boxes / max(total.lines, 1),
        pages=len(pages),
        lines=total.lines,
    )


def _words(lines: Sequence[TextLine], normalize: Callable[[str], str]) -> list[str]:
    """Transcribers differ in their quotes, dashes and long s, so those are folded."""
    text = unicodedata.normalize("NFC", " ".join(line.text or "" for line in lines))
    return " ".join(map(normalize, text.translate(_FOLDING).split())).split()
