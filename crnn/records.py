"""The base of everything that is stored as JSON or read from a config."""

from typing import Annotated

import msgspec

Positive = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Immutable and typed. Decoding checks each value and refuses unknown keys."""
