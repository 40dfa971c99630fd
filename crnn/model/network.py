"""The CNN and BiLSTM that a `ModelSpec` describes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crnn.model.checkpoint import as_tensors, weights_of
from crnn.spec import ConvSpec, ModelSpec, RecurrentSpec, Window
from crnn.weights import NORM_EPSILON, Weights

FLOAT32_LSTM_DEVICES = ("cuda",)
"""Under autocast, cuDNN's LSTM runs frame by frame, or in float16 with no scaling of the loss."""


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, dropout: float = 0.0) -> None:
        super().__init__()
        self.spec = spec
        self.dropout = dropout
        self.convs = nn.ModuleList()
        channels: int = spec.geometry.channels
        for conv in spec.network.convs:
            self.convs.append(ConvBlock(channels, conv))
            channels = conv.channels
        features = channels * spec.network.rows(spec.geometry.height)
        classes = spec.alphabet.classes
        self.shortcut = nn.Linear(features, classes, bias=False) if spec.network.shortcut else None
        self.recurrent = nn.ModuleList()
        for layer in spec.network.recurrent:
            self.recurrent.append(RecurrentBlock(features, layer))
            features = layer.features
        self.head = nn.Linear(features, classes)
        self.to(memory_format=torch.channels_last)

    def forward(
        self, images: Tensor, widths: Tensor | None = None, random: torch.Generator | None = None
    ) -> Tensor:
        """Scores [frames, N, classes] for images [N, channels, height, width] of 0 to 255.

        With `widths`, each line scores as it would alone. Training leaves them out: there the
        padding may pass for a margin, and the masks and gathers are saved.
        """
        x = images / 127.5 - 1 if self.spec.geometry.tone == "plain" else images / 255
        x = x.contiguous(memory_format=torch.channels_last)
        for conv in self.convs:
            x, widths = conv(x, widths)
        features = x = self._drop(x.permute(3, 0, 2, 1).flatten(2), random)
        for layer in self.recurrent:
            x = self._drop(layer(x, widths), random)
        scores: Tensor = self.head(x)
        return scores if self.shortcut is None else scores + self.shortcut(features)

    def _drop(self, x: Tensor, random: torch.Generator | None) -> Tensor:
        if not (self.training and self.dropout):
            return x
        if x.device.type != "cpu":
            return F.dropout(x, self.dropout)
        # torch draws one number an element on a CPU. Eight bytes a draw are several times faster.
        draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64)
        draws.random_(-(2**63), None, generator=random)
        keep = draws.view(torch.uint8)[: x.numel()].view(x.shape) >= round(256 * self.dropout)
        return x * keep.to(x.dtype).div_(1 - self.dropout)

    def weights(self) -> Weights:
        return weights_of(self)

    def load_weights(self, weights: Weights) -> None:
        self.load_state_dict(as_tensors(weights))


class ConvBlock(nn.Module):
    def __init__(self, inputs: int, spec: ConvSpec) -> None:
        super().__init__()
        self.spec = spec
        self.conv = nn.Conv2d(
            inputs, spec.channels, spec.kernel, spec.stride, spec.padding, bias=not spec.norm
        )
        self.norm = nn.BatchNorm2d(spec.channels, NORM_EPSILON) if spec.norm else nn.Identity()
        # Norm and ReLU keep the order of values while the gain is positive. So training holds the
        # gain and pools first, which leaves them a fraction of the work.
        self.pools_first = spec.pool is not None and not spec.residual
        if self.pools_first and isinstance(self.norm, nn.BatchNorm2d):
            self.norm.weight.requires_grad_(False)

    def forward(self, x: Tensor, widths: Tensor | None) -> tuple[Tensor, Tensor | None]:
        y, widths = _slide(self.conv, self.spec, x, widths)
        pool = self.spec.pool
        if pool and self.pools_first and self.training and widths is None:
            return self.norm(self._pool(y)).relu_(), None
        y = self.norm(y).relu_()
        if self.spec.residual:
            y = x + y
        return _slide(self._pool, pool, y, widths) if pool else (y, widths)

    def _pool(self, x: Tensor) -> Tensor:
        pool = self.spec.pool
        return F.max_pool2d(x, pool.kernel, pool.stride, pool.padding) if pool else x


class RecurrentBlock(nn.Module):
    def __init__(self, inputs: int, spec: RecurrentSpec) -> None:
        super().__init__()
        self.spec = spec
        self.lstm = nn.LSTM(inputs, spec.hidden, bidirectional=True)
        self.projection = (
            nn.Linear(2 * spec.hidden, spec.projection) if spec.projection else nn.Identity()
        )

    def forward(self, x: Tensor, frames: Tensor | None) -> Tensor:
        if x.device.type in FLOAT32_LSTM_DEVICES:
            with torch.autocast(x.device.type, enabled=False):
                y = self._recur(x.float(), frames)
        else:
            y = self._recur(x, frames)
        projected: Tensor = self.projection(y)
        return x + projected if self.spec.residual else projected

    def _recur(self, x: Tensor, frames: Tensor | None) -> Tensor:
        y: Tensor = self.lstm(x)[0] if frames is None else self._padded(x, frames)
        return y

    def _padded(self, x: Tensor, frames: Tensor) -> Tensor:
        """Packed sequences are several times slower on a CPU, so each line is laid out twice.

        The forward direction reads a copy with the padding after the line, and the backward
        direction one with the padding before it. Neither meets padding until it is done.
        """
        steps, lines, _ = x.shape
        time = torch.arange(steps, device=x.device)[:, None]
        line = torch.arange(lines, device=x.device)
        both, _ = self.lstm(torch.cat([x, x[(time + frames) % steps, line]], dim=1))
        forward = both[:, :lines, : self.spec.hidden]
        backward = both[(time - frames) % steps, lines + line, self.spec.hidden :]
        return torch.cat([forward, backward], dim=2)


def _slide(
    layer: Callable[[Tensor], Tensor], window: Window, x: Tensor, widths: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """A padded window reaches past a line's end, and must find there the zeros it would alone."""
    if widths is None:
        return layer(x), None
    if window.padding[1]:
        x = x * (torch.arange(x.shape[-1], device=x.device) < widths[:, None, None, None])
    return layer(x), window.output(widths)
