"""The line finder's network in torch."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crnn.pages.maps import BAND, CHANNELS, SIDEWAYS, UPSIDE_DOWN
from crnn.pages.unet import HEAD_CHANNELS, FinderSpec, Layer
from crnn.weights import NORM_EPSILON


class FinderNetwork(nn.Module):
    def __init__(self, spec: FinderSpec) -> None:
        super().__init__()
        self.spec = spec
        self.convs = nn.ModuleList(map(_block, spec.layers))
        self.head = nn.Conv2d(spec.channels[1], HEAD_CHANNELS, 1)
        assert self.head.bias is not None
        self.head.bias.data.view(CHANNELS, 2)[[BAND, UPSIDE_DOWN, SIDEWAYS]] = -2.5
        self.to(memory_format=torch.channels_last)

    def forward(self, pages: Tensor) -> Tensor:
        """Maps [N, channel, rows / 2, columns / 4] for pages [N, 1, rows, columns] of 0 to 255."""
        x = (pages / 127.5 - 1).contiguous(memory_format=torch.channels_last)
        x = self.spec.features(
            x, lambda at, x: self.convs[at](x), torch.add, lambda x: F.interpolate(x, None, 2.0)
        )
        rows: Tensor = self.head(x).unflatten(1, (CHANNELS, 2))
        return rows.transpose(2, 3).flatten(2, 3)


def _block(layer: Layer) -> nn.Module:
    inputs, outputs, kernel, stride, dilation = layer
    conv = nn.Conv2d(inputs, outputs, kernel, stride, layer.padding, dilation, bias=False)
    norm = nn.BatchNorm2d(outputs, NORM_EPSILON)
    return nn.Sequential(OrderedDict(conv=conv, norm=norm, relu=nn.ReLU(inplace=True)))
