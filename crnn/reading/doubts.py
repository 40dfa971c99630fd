"""Which readings and pages someone should look at."""

import math
from dataclasses import replace

from crnn.pages.layout import TextLine
from crnn.reading.page_reader import Page
from crnn.results import Transcript

DOUBTFUL_PAGE = 0.94
"""The confidence in a typical symbol, below which a page is named."""
LEAST_CONFIDENCE = 1e-6


def without_doubtful(page: Page, least: float) -> Page:
    """Empties the lines whose confidence is below `least`, and drops such runners-up."""
    lines = page.layout.lines
    doubtful = {line.id for line in lines if line.readings and line.readings[0].confidence < least}

    def checked(line: TextLine) -> TextLine:
        if line.id not in doubtful:
            return replace(line, readings=tuple(r for r in line.readings if r.confidence >= least))
        empty = Transcript("", line.readings[0].score, line.readings[0].confidence)
        return replace(line, text="", words=(), readings=(empty,))

    layout = page.layout.with_lines(map(checked, lines))
    return replace(page, layout=layout, doubtful=frozenset(doubtful))


def symbol_confidence(page: Page) -> float:
    """Unlike a line's confidence, this does not fall with the length of the text."""
    lines = [line for line in page.layout.lines if line.text]
    log_confidence = sum(math.log(max(line.confidence or 0, LEAST_CONFIDENCE)) for line in lines)
    return math.exp(log_confidence / sum(len(line.text or "") for line in lines)) if lines else 0.0
