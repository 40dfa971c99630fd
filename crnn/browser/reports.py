"""The evaluation and the audit as self-contained HTML pages."""

import base64
import hashlib
import heapq
import io
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from crnn.browser.differences import SIGNS, marked_differences
from crnn.browser.palette import palette
from crnn.browser.rendering import render
from crnn.data.corrections import Correction
from crnn.data.sample import Sample, Skipped
from crnn.errors import ImageError
from crnn.evaluation import breakdown
from crnn.evaluation.audit import Suspect
from crnn.evaluation.scoring import Scored, Summary
from crnn.files.rows import tsv_row
from crnn.text import Direction, line_direction

WORST_LINES = 100
TABLE_ROWS = 200
CURVE_POINTS = 300
THRESHOLDS = (0, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
THUMBNAIL_SIZE = (60_000, 48)
STRIP_ASPECT = 26
"""A line that is longer than this many heights is shown in several strips."""


class Subject(NamedTuple):
    """What a report is about."""

    model: str
    datasets: Sequence[Path]
    direction: Direction
    conditions: Sequence[str] = ()
    """Whatever else bears on its figures, a sentence each."""
    skipped: Sequence[Skipped] = ()


class _Thumbnail(NamedTuple):
    uri: str
    source_width: int
    aspect: float
    strips: int


def evaluation_report(subject: Subject, lines: Sequence[Scored], summary: Summary) -> bytes:
    wrong = (line for line in lines if line.counts.wrong_lines)
    curve = breakdown.by_confidence(lines)
    lowest = min(point.counts.line_accuracy for point in curve)
    at_least = {level: [p for p in curve if p.threshold >= level] for level in THRESHOLDS}
    return render(
        "evaluation.html",
        subject=subject,
        summary=summary,
        thumbnail=_thumbnail,
        direction_of=lambda text: line_direction(text, subject.direction) or "ltr",
        worst=heapq.nlargest(WORST_LINES, wrong, key=lambda line: line.counts.symbol_edits),
        confusions=breakdown.confusions(lines).most_common(TABLE_ROWS),
        by_symbol=breakdown.by_symbol(lines)[:TABLE_ROWS],
        by_folder=breakdown.by_folder(lines)[:TABLE_ROWS],
        curve=curve[:: -math.ceil(len(curve) / CURVE_POINTS)],
        floor=min(math.floor(lowest * 5) / 5, 0.8),
        thresholds=[(level, points[-1]) for level, points in at_least.items() if points],
    )


def audit_report(
    subject: Subject,
    suspects: Sequence[Suspect],
    total: int,
    shown: int,
    earlier: Mapping[str, Correction],
) -> bytes:
    """`earlier` are the corrections already in use, which the download continues."""
    paths = b"\0".join(os.fsencode(os.path.abspath(path)) for path in subject.datasets)
    data = {
        # A browser keeps edits under this name, so a later report on the same lines has them too.
        "key": f"audit:{hashlib.sha256(paths).hexdigest()[:16]}",
        "direction": subject.direction,
        "palette": palette(each.label for each in suspects),
        "signs": SIGNS,
        "earlier": [(name, tsv_row((name, each.text))) for name, each in earlier.items()],
        "lines": list(map(_audit_line, suspects[:shown])),
    }
    scripts = ("editor.js", "audit.js")
    return render(
        "audit.html", scripts, subject=subject, data=data, disputed=len(suspects), total=total
    )


def _audit_line(suspect: Suspect) -> dict[str, Any]:
    picture = _thumbnail(suspect.sample)
    width = picture.source_width if picture else 1
    return {
        "id": suspect.sample.id,
        "note": f"score {suspect.score:.1f}",
        "image": picture.uri if picture else "",
        "aspect": picture.aspect if picture else 10,
        "places": [(place.start / width, place.end / width) for place in suspect.places],
        "label": suspect.label,
        "guess": suspect.suggestion,
        "pieces": marked_differences(suspect.label, suspect.suggestion),
    }


def _thumbnail(sample: Sample) -> _Thumbnail | None:
    try:
        image = sample.image.open().copy()
    except ImageError:
        return None
    source_width, aspect = image.width, image.width / image.height
    image.thumbnail(THUMBNAIL_SIZE)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=85, comment=b"")
    uri = "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
    # Each strip of a page without scripts holds the whole image, so their number is bounded.
    return _Thumbnail(uri, source_width, aspect, min(math.ceil(aspect / STRIP_ASPECT), 12))
