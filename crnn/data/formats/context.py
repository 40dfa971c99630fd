"""What the readers share while one dataset is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from crnn.data.formats.locate import ImageFinder
from crnn.data.sample import Sample, Skipped

Rows = Iterator[Sample | Skipped]


@dataclass(frozen=True)
class ReadContext:
    format: str
    encoding: str
    finder: ImageFinder = field(default_factory=ImageFinder)
    notes: list[str] = field(default_factory=list)
    """The choices that were made on the user's behalf."""

    def allows(self, *formats: str) -> bool:
        return self.format in ("auto", *formats)


def format_option(name: str) -> str:
    """How messages spell the option, for both the command and the trainer."""
    return f"--format {name} (in training, dataset.format={name})"
