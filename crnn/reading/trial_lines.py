"""The labelled lines on which an int8 model is calibrated and measured."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from crnn.data.dataset import read_dataset
from crnn.data.sample import Sample
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.options import SynthOptions
from crnn.errors import CrnnError, ImageError, tell
from crnn.lines import Geometry, Line, prepare
from crnn.spec import ModelSpec
from crnn.weights import CONFIG_FILE

MEASURED_LINES = 5000
RENDERED_LINES = 300
CALIBRATION_LINES = 64


class _RunDataset(msgspec.Struct):
    train: str | list[str] | None = None
    val: str | list[str] | None = None
    format: str = "auto"
    encoding: str = "utf-8"


class _RunConfig(msgspec.Struct):
    dataset: _RunDataset


def trial_samples(paths: list[str], run: Path, spec: ModelSpec) -> tuple[list[Sample], str]:
    """From `paths`, or else the run's own data, or else rendered; and words that say which."""
    if paths:
        return _spread(read_dataset(paths), MEASURED_LINES), "lines of the dataset"
    config = run / CONFIG_FILE
    try:
        data = (
            config.is_file() and msgspec.yaml.decode(config.read_bytes(), type=_RunConfig).dataset
        )
        if data and (own := data.val or data.train):
            samples = read_dataset(own, data.format, data.encoding)
            kind = "validation" if data.val else "training"
            return _spread(samples, MEASURED_LINES), f"{kind} lines"
    except (CrnnError, msgspec.DecodeError) as error:
        tell(f"note: the data in {config} cannot be used: {error}")
    try:
        rendered = SyntheticDataset(SynthOptions(), spec.alphabet.symbols, 0, RENDERED_LINES)
        return rendered[:], "rendered lines (--dataset names your own)"
    except CrnnError as error:
        raise CrnnError("--int8 needs labelled lines for this model; give --dataset") from error


def calibration_lines(samples: Sequence[Sample], geometry: Geometry) -> list[Line]:
    lines = []
    for sample in _spread(samples, CALIBRATION_LINES):
        with contextlib.suppress(ImageError):  # Reported when the CER is measured.
            lines.append(prepare(sample.image.open(), geometry))
    if not lines:
        raise CrnnError("no image to calibrate on could be read; see `crnn data check`")
    return lines


def _spread(samples: Sequence[Sample], most: int) -> list[Sample]:
    return [samples[index] for index in range(0, len(samples), math.ceil(len(samples) / most))]
