"""The CNN and BiLSTM that a `ModelSpec` describes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crnn.spec import ConvSpec, ModelSpec, RecurrentSpec
from crnn.weights import NORM_EPSILON, Weights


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
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor, widths: Tensor | None = None) -> Tensor:
        """Scores [frames, N, classes] for images [N, channels, height, width] of 0 to 255.

        With `widths`, each line scores as it would alone. Training leaves them out: there the
        padding may pass for a margin, and the masks and gathers are saved.
        """
        x = images / 127.5 - 1 if self.spec.geometry.tone == "plain" else images / 255
        x = _masked(x, widths).contiguous(memory_format=torch.channels_last)
        for conv in self.convs:
            x, widths = conv(x, widths)
        features = x = self._drop(x.permute(3, 0, 2, 1).flatten(2))
        for layer in self.recurrent:
            x = self._drop(layer(x, widths))
        scores: Tensor = self.head(x)
        return scores if self.shortcut is None else scores + self.shortcut(features)

    def _drop(self, x: Tensor) -> Tensor:
        if not (self.training and self.dropout):
            return x
        if x.device.type != "cpu":
            return F.dropout(x, self.dropout)
        # torch draws one number an element on a CPU. Eight bytes a draw are several times faster.
        draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        keep = draws.view(torch.uint8)[: x.numel()].view(x.shape) >= round(256 * self.dropout)
        return x * keep.to(x.dtype).div_(1 - self.dropout)

    def weights(self) -> Weights:
        """A copy that later training does not change."""
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def load_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


class ConvBlock(nn.Module):
    def __init__(self, inputs: int, spec: ConvSpec) -> None:
        super().__init__()
        self.spec = spec
        self.conv = nn.Conv2d(
            inputs, spec.channels, spec.kernel, spec.stride, spec.padding, bias=not spec.norm
        )
        self.norm = nn.BatchNorm2d(spec.channels, NORM_EPSILON) if spec.norm else nn.Identity()

    def forward(self, x: Tensor, widths: Tensor | None) -> tuple[Tensor, Tensor | None]:
        y = self.norm(self.conv(x)).relu_()
        widths = None if widths is None else self.spec.output(widths)
        y = _masked(x + y if self.spec.residual else y, widths)
        if pool := self.spec.pool:
            widths = None if widths is None else pool.output(widths)
            y = _masked(F.max_pool2d(y, pool.kernel, pool.stride, pool.padding), widths)
        return y, widths


class RecurrentBlock(nn.Module):
    def __init__(self, inputs: int, spec: RecurrentSpec) -> None:
        super().__init__()
        self.spec = spec
        self.lstm = nn.LSTM(inputs, spec.hidden, bidirectional=True)
        self.projection = (
            nn.Linear(2 * spec.hidden, spec.projection) if spec.projection else nn.Identity()
        )

    def forward(self, x: Tensor, frames: Tensor | None) -> Tensor:
        y: Tensor = self.projection(self.lstm(x)[0] if frames is None else self._padded(x, frames))
        return x + y if self.spec.residual else y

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


def _masked(x: Tensor, widths: Tensor | None) -> Tensor:
    """Zero past each line's end, which is what a convolution's own padding would supply."""
    if widths is None:
        return x
    return x * (torch.arange(x.shape[-1], device=x.device) < widths[:, None, None, None])
