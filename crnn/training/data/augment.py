"""Random distortions of a whole batch at once, on its device.

torchvision's transforms draw one setting for a whole batch. Here each line draws its own.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor
from torch.nn import functional as F

from crnn.lines import Pixels, stack
from crnn.model.presets import read_preset
from crnn.training.recognizer.settings import AugmentSettings

KNOT_ROWS = 3
NOISE_COLUMNS = 97
"""Noise repeats after this many columns, which is far cheaper to draw and as hard to read."""


def augment(
    images: Tensor,
    widths: NDArray[np.int64],
    config: AugmentSettings,
    random: Generator | None = None,
) -> tuple[Tensor, NDArray[np.int64]]:
    """Float images of 0 to 255 and the widths that now hold the text, never less than before."""
    x = images.float()
    if config == AugmentSettings():
        return x, widths
    x, widths = _warp(x.div_(255), widths, config, random)
    return _wear(x, config, random).mul_(255), widths


def augment_lines(lines: list[Pixels], preset: str, seed: int) -> list[Pixels]:
    """Each line as training could see it under one of `configs/augment`."""
    config = read_preset("augment", preset, AugmentSettings)
    random = Generator().manual_seed(seed)
    results = []
    for line in lines:
        images, widths = stack([line], line.shape[-1] + line.shape[-2] // 2)
        x, widths = augment(torch.from_numpy(images), widths, config, random)
        results.append(x[0, ..., : widths[0]].clamp(0, 255).byte().numpy())
    return results


def _warp(
    x: Tensor, widths: NDArray[np.int64], config: AugmentSettings, random: Generator | None
) -> tuple[Tensor, NDArray[np.int64]]:
    """Every geometric change in one resampling, steered by a coarse mesh made on the host."""
    lines, _, height, columns = x.shape
    knots = 2 * columns // height + 2
    stretch, margin, slant, zoom, shift, slope, shrink, place = (
        torch.rand(8, lines, 1, 1, generator=random) * 2 - 1
    )
    # Loose crops are the exception, so few lines shrink by much.
    scale = 1 - config.shrink * shrink.clamp(min=0) ** 2
    before = torch.from_numpy(widths).view(lines, 1, 1).float()
    after = (before * scale * (1 + config.stretch * stretch)).clamp(max=columns)
    left = margin.clamp(min=0) * (columns - after).clamp(max=config.margin * height)

    across = (torch.linspace(0, columns, knots) - left) * before / after
    down = torch.linspace(-0.5, 0.5, KNOT_ROWS).view(KNOT_ROWS, 1)
    wobble = torch.randn(2, lines, KNOT_ROWS, knots, generator=random) * config.elastic
    along = (across / before - 0.5).clamp(-0.5, 0.5)
    source_x = across + (down * config.slant * slant + wobble[0]) * height
    # Biased towards shrinking, which cuts nothing off.
    source_y = down * (1 + config.zoom * (zoom + 0.25)) + config.shift * shift
    source_y = (source_y + (1 - scale) * place / 2) / scale
    source_y = source_y + along * config.slope * slope + 0.75 * wobble[1]
    mesh = torch.stack([source_x * (2 / columns) - 1, source_y * 2], dim=1)

    grid = _spread(mesh.to(x.device, non_blocking=x.is_cuda), height, columns).permute(0, 2, 3, 1)
    ends = (left + after).ceil().flatten().long().numpy()
    return F.grid_sample(x, grid, align_corners=False), np.clip(ends, widths, columns)


def _wear(x: Tensor, config: AugmentSettings, random: Generator | None) -> Tensor:
    """Changes of tone, on values of 0 to 1."""
    lines, channels, height, columns = x.shape
    source: dict[str, Any] = {"device": x.device, "generator": random}
    blur, stroke, fade, noise, invert = torch.rand(5, lines, 1, 1, 1, **source) * 2 - 1
    if config.blur:
        wide = F.pad(x, (1, 1, 1, 1))
        near = wide[..., 1:-1, :-2] + wide[..., 1:-1, 2:]
        near.add_(wide[..., :-2, 1:-1]).add_(wide[..., 2:, 1:-1]).mul_(0.25)
        x.lerp_(near, blur.clamp(min=0) * config.blur)
    if config.stroke:
        # Bending the greys at a stroke's edge thickens or thins it, unevenly along the line.
        uneven = torch.randn(lines, 1, 2, 2 * columns // height + 2, **source) * 0.4
        bent = x * _spread((stroke + uneven).mul_(config.stroke).exp_(), height, columns)
        x = bent.div_((bent - x).add_(1))
    if config.erase:
        cells = torch.rand(lines, 1, 4, 5 * columns // height + 1, **source)
        x.mul_(F.interpolate((cells > config.erase).float(), (height, columns)))
    if config.invert:
        x.lerp_(1 - x, (invert.abs() < config.invert).float())
    x.mul_(1 - config.contrast * fade.abs())
    if config.noise:
        grain = torch.randn(lines, channels, height, NOISE_COLUMNS, **source)
        grain.mul_(noise.clamp(min=0) * config.noise)
        x.add_(grain.tile(columns // NOISE_COLUMNS + 1)[..., :columns])
    return x


def _spread(mesh: Tensor, height: int, columns: int) -> Tensor:
    """Bilinear values at every pixel's centre, from a mesh whose outer knots lie on the edges."""
    rows, knots = mesh.shape[-2:]
    # Two small products are several times faster than `interpolate` on so few channels.
    return _blend(rows, height, mesh.device).T @ (mesh @ _blend(knots, columns, mesh.device))


def _blend(knots: int, size: int, device: torch.device) -> Tensor:
    centres = (torch.arange(size, device=device) + 0.5) * ((knots - 1) / size)
    return (1 - (centres - torch.arange(knots, device=device)[:, None]).abs()).clamp_(min=0)
