"""What `predict` says while it works, and at the end."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from crnn.errors import tell

if TYPE_CHECKING:
    from crnn.cli.progress import Bar
    from crnn.reading.page_reader import Page
    from crnn.reading.sources import PageSource

MOST_NAMED = 10


class _Named:
    """A count, with the first few names."""

    def __init__(self) -> None:
        self.count = 0
        self._names: list[str] = []

    def add(self, name: str) -> None:
        self.count += 1
        self._names += [name][: MOST_NAMED - len(self._names)]

    def tell(self, noun: str, rest: str) -> None:
        more = f", and {self.count - MOST_NAMED:,} more" if self.count > MOST_NAMED else ""
        if self.count:
            tell(f"{_counted(self.count, noun)} {rest}: {', '.join(self._names)}{more}")


class Summary:
    def __init__(self, bar: "Bar") -> None:
        self.has_failed = False
        self._bar = bar
        self._pages = self._lines = self._skipped = 0
        self._blank, self._searchable = _Named(), _Named()
        self._doubtful_pages, self._doubtful_lines = _Named(), _Named()

    def remaining(
        self, sources: "Iterable[PageSource]", is_done: "Callable[[PageSource], bool]"
    ) -> "Iterator[PageSource]":
        for source in sources:
            if source.number == 1:
                self._expect(source.count - 1)
            if is_done(source):
                self._skipped += 1
                self._expect(-1)
            else:
                yield source

    def noted(self, page: "Page") -> "Page":
        self._bar.update()
        if page.fault:
            self.fail(page.fault)
            return page
        for line in page.layout.lines if page.line_faults else ():
            if fault := page.line_faults.get(line.id):
                self.fail(f"{page.name(line)}: {fault}")
        if page.source.has_text:
            self._searchable.add(page.source.name)
        elif not page.is_line:
            self._note_page(page)
        return page

    def counted(self, page: "Page") -> "Page":
        """For a page whose doubtful lines have been emptied."""
        for line in page.layout.lines:
            if line.id in page.doubtful:
                self._doubtful_lines.add(page.name(line))
        return page

    def fail(self, message: str) -> None:
        self._bar.write(f"error: {message}", file=sys.stderr)
        self.has_failed = True

    def tell(self, passed_over: Counter[str]) -> None:
        if self._pages:
            tell(f"read {_counted(self._lines, 'line')} on {_counted(self._pages, 'page')}")
        if self._skipped:
            tell(f"skipped {_counted(self._skipped, 'image')} that the output already holds")
        if passed_over:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in passed_over.most_common(8))
            files = _counted(passed_over.total(), "file")
            tell(f"passed over {files} ({kinds}): not a scan or page XML, or an earlier output")
        self._searchable.tell("page", "had text already")
        self._blank.tell("page", "without text")
        self._doubtful_pages.tell("doubtful page", "to look at")
        self._doubtful_lines.tell("doubtful line", "left empty")

    def _expect(self, more: int) -> None:
        self._bar.total = (self._bar.total or 0) + more

    def _note_page(self, page: "Page") -> None:
        from crnn.reading.doubts import DOUBTFUL_PAGE, symbol_confidence

        lines = page.layout.lines
        self._pages += 1
        self._lines += sum(line.text is not None for line in lines)
        if not lines:
            self._blank.add(page.source.name)
        elif symbol_confidence(page) < DOUBTFUL_PAGE:
            self._doubtful_pages.add(page.source.name)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
