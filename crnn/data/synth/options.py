"""What the generator writes, in which fonts, and how the images look."""

from typing import Annotated, Literal

import msgspec

from crnn.errors import CrnnError
from crnn.records import Record, Share

Style = Literal["clean", "print", "receipt", "handwriting", "scene"]
Medium = Literal["typeset", "typed", "written", "sign"]
"""What carries one line. It decides the punctuation, the capitals, the font and the wear."""
OneOrMore = str | tuple[str, ...]
Length = Annotated[int, msgspec.Meta(ge=1, le=1000)]


class SynthOptions(Record, frozen=True):
    style: Style = "print"
    fonts: OneOrMore = "builtin"
    """Font files, folders of them, `system` or `builtin`."""
    size: Annotated[int, msgspec.Meta(ge=12, le=128)] = 28
    """Pixels from the ascenders to the descenders."""

    corpus: OneOrMore = ()
    """Files of running text, from which lines are cut."""
    words: OneOrMore = ()
    """Files with one entry a line. Each entry is rendered whole."""
    pattern: OneOrMore = ()
    """Regular expressions, or `date`, `time`, `amount`, `number` or `code`."""
    encoding: str = "utf-8"
    invented: Share = 0.0
    """Lines made up from the alphabet. With no other source of text, they all are."""

    min_length: Length = 3
    max_length: Length = 60
    max_words: Length | None = None
    """These three limit running text: corpus and invented lines."""
    vary: Share = 0.3
    """Running text that is given capitals, figures, brackets or quotes."""
    rare: Share = 0.15
    """Running text that is given symbols which are scarce in it."""

    def __post_init__(self) -> None:
        if self.min_length > self.max_length:
            raise CrnnError(
                f"min_length ({self.min_length}) is above max_length ({self.max_length})"
            )


def listed(value: OneOrMore) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value
