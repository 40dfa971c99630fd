"""Everything but the weights that is needed to read with a model. Stored as JSON inside it."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast

import msgspec

from crnn.alphabet import Alphabet
from crnn.errors import CrnnError
from crnn.lines import Geometry
from crnn.records import Record
from crnn.results import Calibration
from crnn.text import Direction, TextRules

FORMAT_VERSION = 2

Metadata = Mapping[str, str]
Small = Annotated[int, msgspec.Meta(ge=0, le=16)]
Step = Annotated[int, msgspec.Meta(ge=1, le=16)]
Units = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class Window(Record, frozen=True):
    """A sliding window; each pair is (rows, columns)."""

    kernel: tuple[Step, Step] = (3, 3)
    stride: tuple[Step, Step] = (1, 1)
    padding: tuple[Small, Small] = (0, 0)

    def overhang(self, axis: int) -> int:
        return 2 * self.padding[axis] - self.kernel[axis] + self.stride[axis]

    def output[Size: Any](self, size: Size, axis: int = 1) -> Size:
        """For an int, or an array or tensor of them."""
        return cast(Size, (size + self.overhang(axis)) // self.stride[axis])


class ConvSpec(Window, frozen=True, kw_only=True):
    """Convolution, optional batch norm, ReLU, optional max pooling."""

    channels: Units
    padding: tuple[Small, Small] = (1, 1)
    norm: bool = True
    residual: bool = False
    """Adds the input to the output, before pooling. They must have the same shape."""
    pool: Window | None = None


class RecurrentSpec(Record, frozen=True):
    """A bidirectional LSTM, and optionally a linear layer after it."""

    hidden: Units
    projection: Units | None = None
    residual: bool = False
    """Adds the input to the output. They must have the same size."""

    @property
    def features(self) -> int:
        return self.projection or 2 * self.hidden


class NetworkSpec(Record, frozen=True):
    convs: Annotated[tuple[ConvSpec, ...], msgspec.Meta(min_length=1, max_length=32)]
    recurrent: Annotated[tuple[RecurrentSpec, ...], msgspec.Meta(min_length=1, max_length=8)]
    shortcut: bool = False
    """Adds a second linear head on the convolutions' features to the scores."""

    @property
    def windows(self) -> list[Window]:
        return [window for conv in self.convs for window in (conv, conv.pool) if window]

    @property
    def stride(self) -> int:
        """Columns from one frame to the next."""
        return math.prod(window.stride[1] for window in self.windows)

    def frames[Size: Any](self, width: Size) -> Size:
        for window in self.windows:
            width = window.output(width)
        return width

    def rows(self, height: int) -> int:
        """Rows left after the convolutions; they are joined into each frame's features."""
        for window in self.windows:
            height = window.output(height, axis=0)
        return height

    def check(self, geometry: Geometry) -> None:
        """Refuse layers that cannot follow each other, or that leave nothing of an image."""
        rows = self.rows(geometry.height)
        if rows < 1 or self.frames(geometry.scaled_width((1, 1000))) < 1:
            raise CrnnError(
                f"the convolutions leave nothing of an image of height {geometry.height}; "
                "raise model.image.height"
            )
        size: int = geometry.channels
        for index, conv in enumerate(self.convs):
            keeps_shape = conv.stride == (1, 1) and conv.overhang(0) == conv.overhang(1) == 0
            if conv.residual and not (keeps_shape and conv.channels == size):
                raise CrnnError(
                    f"convolution {index} is residual, so it must keep its input's shape"
                )
            size = conv.channels
        size *= rows
        for index, layer in enumerate(self.recurrent):
            if layer.residual and layer.features != size:
                raise CrnnError(f"recurrent layer {index} is residual, so it needs {size} outputs")
            size = layer.features


class StoredSpec(Record, frozen=True, kw_only=True):
    """What the spec of any network has. Each kind of network has a key of its own in a file."""

    KEY: ClassVar[str]
    KIND: ClassVar[str]
    """What messages call it."""

    version: int = FORMAT_VERSION

    def to_metadata(self) -> dict[str, str]:
        current = msgspec.structs.replace(self, version=FORMAT_VERSION)
        return {self.KEY: msgspec.json.encode(current).decode()}

    @classmethod
    def from_metadata(cls, metadata: Metadata, path: Path) -> Self:
        if cls.KEY not in metadata:
            if any(str(key).startswith("crnn") for key in metadata):
                raise CrnnError(f"{path} is a crnn model, but not a {cls.KIND}")
            raise CrnnError(f"{path} is not a crnn model: it has no spec inside")
        try:
            version = msgspec.json.decode(metadata[cls.KEY], type=_Versioned).version
            if version > FORMAT_VERSION:
                raise CrnnError(
                    f"{path} has model format {version} and this crnn reads up to "
                    f"{FORMAT_VERSION}; upgrade crnn"
                )
            return msgspec.json.decode(metadata[cls.KEY], type=cls)
        except (msgspec.DecodeError, TypeError) as error:
            raise CrnnError(f"{path} has a damaged spec: {error}") from error


class ModelSpec(StoredSpec, frozen=True, kw_only=True):
    KEY = "crnn"
    KIND = "text recognizer"

    alphabet: Alphabet
    text: TextRules = TextRules()
    direction: Direction = "ltr"
    geometry: Geometry = Geometry()
    network: NetworkSpec
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        self.network.check(self.geometry)

    def frames[Size: Any](self, width: Size) -> Size:
        return self.network.frames(width)


class _Versioned(msgspec.Struct):
    version: int
