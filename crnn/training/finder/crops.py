"""What the finder learns from: distorted crops of pages, each with the maps that it should give."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from crnn.data.synth.noise import texture
from crnn.lines import Pixels
from crnn.pages.crop import LineFrame, frame_of, has_baseline, resampled
from crnn.pages.layout import TextLine
from crnn.pages.maps import BAND, CHANNELS, SIDEWAYS, UPSIDE_DOWN, Maps, Trace, draw_bands

SIDE = 256
WEIGHT = CHANNELS
"""The channel of the targets that weighs the band's cells."""
MOST_SLOPE = 0.7
UNMARKED_TRUST = 0.25


class TracedPage(NamedTuple):
    image: Image.Image
    traces: list[Trace]
    trust: float = 1.0
    """How sure it is that there is no text away from the traces."""


def trace_of(line: TextLine) -> Trace | None:
    """A marked line's baseline and heights. None if it does not run across the page."""
    if len(line.outline) < 3:
        return None
    frame = frame_of(line)
    ring = np.array([*line.outline, line.outline[0]])
    walked = np.append(0, np.hypot(*np.diff(ring, axis=0).T).cumsum())
    steps = np.linspace(0, walked[-1], 200)
    along, down = frame.from_page(np.stack([np.interp(steps, walked, c) for c in ring.T], 1)).T
    top, bottom = np.quantile(down, (0.15, 0.85))
    if has_baseline(line):
        level, stations = 0.0, frame.knots[0]
    else:
        level, stations = top + 0.75 * (bottom - top), np.array([along.min(), along.max()])
    baseline = frame.to_page(stations, level)
    above, run = level - top, np.diff(baseline[:, 0])
    if above < 2 or frame.axes[0, 0] < math.cos(math.atan(MOST_SLOPE)) or run.sum() < 1:
        return None
    return Trace(baseline[np.append(True, run > 0)], above, max(bottom - level, 0.2 * above))


def random_crop(rng: Random, page: TracedPage) -> tuple[Pixels, Maps]:
    """An image [1, SIDE, SIDE], and its targets: the maps' channels, then their weight."""
    image, traces = _placed(rng, page)
    bands, weight = draw_bands(traces, (SIDE, SIDE), page.trust)
    turns = rng.choices(range(4), (76, 4, 16, 4))[0]
    targets = np.zeros((CHANNELS + 1, *weight.shape), np.float32)
    if turns % 2:
        targets[SIDEWAYS], targets[WEIGHT] = bands[BAND], weight.clip(max=1)
    else:
        targets[: len(bands)], targets[UPSIDE_DOWN], targets[WEIGHT] = bands, turns == 2, weight
    targets = np.rot90(targets, turns, axes=(1, 2))
    left, right = targets[..., ::2], targets[..., 1::2]
    cells = np.where(left[BAND] > right[BAND], left, right)
    cells[[BAND, SIDEWAYS]] = (left[[BAND, SIDEWAYS]] + right[[BAND, SIDEWAYS]]) / 2
    return np.rot90(_worn(rng, image), turns)[None], cells


def _placed(rng: Random, page: TracedPage) -> tuple[Image.Image, list[Trace]]:
    """Scaled, turned a little and bent, mostly about some line."""
    size = np.array(page.image.size)
    chosen = rng.choice(page.traces) if page.traces else None
    # The finder looks again when the text is outside the usual range, so it must see that it is.
    usual = rng.random() < 0.85
    height = math.exp(rng.triangular(2.2, 3.8, 2.75) if usual else rng.uniform(1.4, 4.3))
    scale = height / (chosen.height if chosen else 24) * np.array([rng.uniform(0.8, 1.25), 1])
    if chosen and rng.random() < 0.85:
        column = rng.uniform(*chosen.baseline[[0, -1], 0])
        jitter = np.array([rng.uniform(-1, 1), rng.uniform(-1, 1)]) * 0.35 * SIDE / scale
        centre = (np.array([column, chosen.row_at(column)]) + jitter).clip(0, size)
    else:
        centre = size * (rng.random(), rng.random())
    low, high = ((centre + sign * 0.75 * SIDE / scale).clip(0, size) for sign in (-1, 1))
    columns, rows = ((high - low) * scale).round().clip(1).astype(int).tolist()
    scale = (columns, rows) / (high - low)
    part = page.image.resize((columns, rows), Image.Resampling.BILINEAR, (*low, *high), 2.0)

    angle = rng.gauss(0, rng.choices((0.01, 0.05, 0.16), (50, 32, 18))[0])
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    along = np.linspace(-SIDE / 2, SIDE / 2, 9)
    bend = np.sin(along * rng.uniform(0.004, 0.016) + 7 * rng.random()) * rng.uniform(0, 12)
    frame = LineFrame((centre - low) * scale, axes, np.stack([along, bend * (rng.random() < 0.25)]))
    extent = -SIDE / 2, -SIDE / 2, SIDE / 2, SIDE / 2
    image = resampled(part, frame, extent, fill=rng.choice((None, None, rng.randint(1, 255))))
    assert image is not None, "the centre is on the page"

    traces = []
    for trace in page.traces:
        margin = 2 * trace.height
        if (
            low[1] - margin < trace.baseline[:, 1].max()
            and trace.baseline[:, 1].min() < high[1] + margin
        ):
            baseline = frame.from_page((trace.points(24).T - low) * scale) + SIDE / 2
            traces.append(Trace(baseline, trace.above * scale[1], trace.below * scale[1]))
    return image, traces


def _worn(rng: Random, image: Image.Image) -> Pixels:
    """Focus, exposure, shadows and grain."""
    if rng.random() < 0.15:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 1)))
    x = np.asarray(image, np.float32)
    paper, ink = np.quantile(x[::5, ::5], (0.7, 0.01)).tolist()
    if paper - ink > 60:  # Otherwise it may be show-through, which must stay faint.
        if rng.random() < 0.15:
            x = ((x - rng.uniform(0.45, 0.75) * (paper - ink) - ink) * 8 + 128).clip(0, 255)
        elif rng.random() < 0.6:
            contrast = rng.triangular(35, 240, 160) / (paper - ink)
            x = (x - paper) * contrast + rng.triangular(130, 280, 255)
    if rng.random() < 0.3:
        shade = texture(rng, (SIDE // 4,) * 2, 20) * rng.choice((1, 1, 8))
        x = x * (1 - rng.uniform(0, 0.25) * (1 + shade.clip(-1, 1))).repeat(4, 0).repeat(4, 1)
    if rng.random() < 0.5:
        x = x + texture(rng, x.shape, rng.choice((0, 0, 0.7, 0.7, 2))) * (22 * rng.random() ** 2.5)
    pixels: Pixels = x.clip(0, 255).astype(np.uint8)
    return ~pixels if rng.random() < 0.08 else pixels
