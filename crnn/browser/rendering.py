"""Fills a template. Every page carries its own style and script, and loads nothing else."""

import base64
import hashlib
import unicodedata
from pathlib import Path
from typing import Any

import jinja2

from crnn.browser.differences import marked_differences

TEMPLATES = Path(__file__).parent / "templates"


def render(template: str, scripts: tuple[str, ...] = (), **values: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(marked_differences=marked_differences)
    environment.filters.update(percent=_percent, visible=_visible, code_points=_code_points)
    script = "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(script=script, script_hash=digest, **values)
    return page.encode(errors="backslashreplace")  # File names need not be Unicode.


def _percent(share: float, decimals: int = 2) -> str:
    return f"{share:.{decimals}%}"


def _visible(text: str) -> str:
    """Spaces and control characters get a sign, and a lone mark a circle to stand on."""
    shown = "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in text).replace(" ", "␣")
    return "◌" + shown if unicodedata.category(text[0]).startswith("M") else shown


def _code_points(text: str) -> str:
    return ", ".join(f"U+{ord(c):04X} {unicodedata.name(c, '').lower()}".strip() for c in text)
