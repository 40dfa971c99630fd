"""The line finder's network as a plan, which torch and the ONNX graph both follow."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple

import msgspec

from crnn.pages.maps import CHANNELS
from crnn.spec import Metadata, StoredSpec
from crnn.weights import Weights, check_shapes, conv_shapes

Width = Annotated[int, msgspec.Meta(ge=1, le=512)]
Dilation = Annotated[int, msgspec.Meta(ge=1, le=8)]

HEAD_CHANNELS = 2 * CHANNELS
"""The network ends at a quarter of the page's size, and gives two rows of cells there."""


class Layer(NamedTuple):
    """Convolution, batch norm and ReLU."""

    inputs: int
    outputs: int
    kernel: int = 3
    stride: int = 1
    dilation: int = 1

    @property
    def padding(self) -> int:
        return self.dilation * (self.kernel - 1) // 2


class FinderSpec(StoredSpec, frozen=True, kw_only=True):
    KEY: ClassVar[str] = "crnn.finder"
    KIND: ClassVar[str] = "line finder"

    channels: tuple[Width, Width, Width, Width] = (16, 32, 48, 64)
    """At a half, a quarter, an eighth and a sixteenth of the page's size."""
    dilations: Annotated[tuple[Dilation, ...], msgspec.Meta(max_length=8)] = (1, 2, 4)
    """Of the layers at a sixteenth, which see far enough to tell a gutter from a space."""

    @property
    def layers(self) -> list[Layer]:
        half, quarter, eighth, last = self.channels
        return [
            Layer(1, half, kernel=4, stride=2),
            Layer(half, quarter, stride=2),
            Layer(quarter, eighth, stride=2),
            Layer(eighth, eighth),
            Layer(eighth, last, stride=2),
            *(Layer(last, last, dilation=dilation) for dilation in self.dilations),
            Layer(last, eighth, kernel=1),
            Layer(eighth, quarter),
            Layer(quarter, quarter),
        ]

    def features[Value](
        self,
        x: Value,
        layer: Callable[[int, Value], Value],
        add: Callable[[Value, Value], Value],
        double: Callable[[Value], Value],
    ) -> Value:
        """Runs `layers` down and up again, with the operations of some library."""
        quarter = layer(1, layer(0, x))
        eighth = layer(3, layer(2, quarter))
        x, rising = layer(4, eighth), 5 + len(self.dilations)
        for index in range(5, rising):
            x = add(x, layer(index, x))
        x = layer(rising + 1, add(eighth, double(layer(rising, x))))
        return layer(rising + 2, add(quarter, double(x)))


def checked_finder(metadata: Metadata, weights: Weights, path: Path) -> tuple[FinderSpec, Weights]:
    spec = FinderSpec.from_metadata(metadata, path)
    shapes = {"head.weight": (HEAD_CHANNELS, spec.channels[1], 1, 1), "head.bias": (HEAD_CHANNELS,)}
    for index, (inputs, outputs, kernel, *_) in enumerate(spec.layers):
        shapes |= conv_shapes(f"convs.{index}", (outputs, inputs, kernel, kernel), norm=True)
    check_shapes(shapes, weights, path)
    return spec, weights
