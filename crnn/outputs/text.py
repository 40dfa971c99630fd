"""Plain text."""

from collections.abc import Iterable

from crnn.reading.page_reader import Page


def plain_text(pages: Iterable[Page]) -> bytes:
    """A page is set in paragraphs and, if others follow, ends in a form feed."""
    parts: list[str] = []
    follows_page = False
    for page in pages:
        parts += ["\f" * follows_page, _text(page), "\n"]
        follows_page = not (page.is_line or page.source.marked) and (follows_page or not page.fault)
    return "".join(parts).encode(errors="replace")


def _text(page: Page) -> str:
    """The lines of XML keep a row each, so that they can be matched with it."""
    if page.source.marked and page.source.marked.layout.regions:
        return "\n".join(line.text or "" for line in page.layout.lines)
    return page.layout.text
