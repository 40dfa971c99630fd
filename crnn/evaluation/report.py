"""The evaluation and the audit as self-contained HTML pages."""

import base64
import hashlib
import heapq
import io
import math
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from crnn.data.sample import Sample
from crnn.errors import ImageError
from crnn.evaluation import breakdown
from crnn.evaluation.audit import Suspect
from crnn.evaluation.scoring import Scored, Summary
from crnn.files import atomic_write, tsv_field
from crnn.text import Direction

TEMPLATES = Path(__file__).parent / "templates"
WORST_LINES = 100
TABLE_ROWS = 200
CURVE_POINTS = 300
THRESHOLDS = (0, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
THUMBNAIL_SIZE = (4000, 48)


class Subject(NamedTuple):
    """What a report is about."""

    model: str
    datasets: Sequence[Path]
    direction: Direction


class _Thumbnail(NamedTuple):
    uri: str
    source_width: int


def write_evaluation(
    path: Path, subject: Subject, lines: Sequence[Scored], summary: Summary
) -> None:
    wrong = (line for line in lines if line.counts.wrong_lines)
    curve = breakdown.by_confidence(lines)
    lowest = min(point.counts.line_accuracy for point in curve)
    at_least = {level: [p for p in curve if p.threshold >= level] for level in THRESHOLDS}
    _write(
        path,
        "evaluation.html",
        subject,
        summary=summary,
        worst=heapq.nlargest(WORST_LINES, wrong, key=lambda line: line.counts.symbol_edits),
        confusions=breakdown.confusions(lines).most_common(TABLE_ROWS),
        by_symbol=breakdown.by_symbol(lines)[:TABLE_ROWS],
        by_folder=breakdown.by_folder(lines)[:TABLE_ROWS],
        curve=curve[:: -math.ceil(len(curve) / CURVE_POINTS)],
        floor=min(math.floor(lowest * 5) / 5, 0.8),
        thresholds=[(level, points[-1]) for level, points in at_least.items() if points],
    )


def write_audit(
    path: Path, subject: Subject, suspects: Sequence[Suspect], total: int, shown: int, earlier: str
) -> None:
    """`earlier` is the list of corrections already in use, which the download continues."""
    script = (TEMPLATES / "audit.js").read_text(encoding="utf-8")
    _write(
        path,
        "audit.html",
        subject,
        suspects=suspects[:shown],
        disputed=len(suspects),
        total=total,
        earlier=earlier.rstrip("\n") + "\n" if earlier else "",
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _write(path: Path, template: str, subject: Subject, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(thumbnail=_thumbnail, pieces=_pieces)
    environment.filters.update(
        tsv_field=tsv_field, percent=_percent, visible=_visible, code_points=_code_points
    )
    page = environment.get_template(template).render(**subject._asdict(), **values)
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))  # File names need not be Unicode.


def _thumbnail(sample: Sample) -> _Thumbnail | None:
    try:
        image = sample.image.open().copy()
    except ImageError:
        return None
    source_width = image.width
    image.thumbnail(THUMBNAIL_SIZE)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=85, comment=b"")
    uri = "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
    return _Thumbnail(uri, source_width)


def _pieces(label: str, reading: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Each text, cut into pieces that are marked True where the other text differs."""

    def cut(text: str, parts: list[slice]) -> list[tuple[str, bool]]:
        edges = [0, *(edge for part in parts for edge in (part.start, part.stop)), len(text)]
        pieces = [(text[edges[i] : edges[i + 1]], i % 2 == 1) for i in range(len(edges) - 1)]
        return [piece for piece in pieces if piece[0]]

    changes = breakdown.changes(label, reading)
    return (
        cut(label, [change.label_part for change in changes]),
        cut(reading, [change.reading_part for change in changes]),
    )


def _percent(share: float, decimals: int = 2) -> str:
    return f"{share:.{decimals}%}"


def _visible(text: str) -> str:
    """Spaces and control characters get a sign, and a lone mark a circle to stand on."""
    shown = "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in text).replace(" ", "␣")
    return "◌" + shown if unicodedata.combining(text[0]) else shown


def _code_points(text: str) -> str:
    return ", ".join(f"U+{ord(c):04X} {unicodedata.name(c, '').lower()}".strip() for c in text)
