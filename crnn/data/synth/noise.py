"""Random textures. They are made once and cut at random places, which is far cheaper."""

from functools import cache
from random import Random

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]

_COLUMNS = 1536


def texture(rng: Random, shape: tuple[int, ...], grain: float) -> Field:
    """Noise of mean 0 and deviation 1, smooth over `grain` pixels. Read-only."""
    # No taller than needed, so that it stays in the processor's cache.
    field = _field(grain, 80 * (shape[1] // 80 + 1))
    if shape[0] > _COLUMNS:
        field = np.tile(field, (shape[0] // _COLUMNS + 1, 1))
    column = rng.randint(0, field.shape[0] - shape[0])
    row = rng.randint(0, field.shape[1] - shape[1])
    return field[column : column + shape[0], row : row + shape[1]]


@cache
def _field(grain: float, rows: int) -> Field:
    """Filtered by Fourier transform, so that it tiles without a seam."""
    white = np.random.default_rng(round(100 * grain)).standard_normal((_COLUMNS, rows), np.float32)
    frequency = np.hypot(np.fft.fftfreq(_COLUMNS)[:, None], np.fft.rfftfreq(rows))
    smooth = np.fft.irfft2(np.fft.rfft2(white) * np.exp(-2 * (np.pi * grain * frequency) ** 2))
    field: Field = ((smooth - smooth.mean()) / smooth.std()).astype(np.float32)
    field.flags.writeable = False
    return field
