"""Labelled lines that suit a model, such as those of its run, to measure it on."""

from pathlib import Path

import msgspec

from crnn.data.dataset import read_dataset
from crnn.data.examples import some_of
from crnn.data.sample import Sample
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.options import SynthOptions
from crnn.errors import CrnnError, tell
from crnn.spec import ModelSpec
from crnn.weights import CONFIG_FILE

MEASURED_LINES = 5000
RENDERED_LINES = 300


class _RunDataset(msgspec.Struct):
    """Only what is needed of `config.yaml`, in a form that every release has."""

    train: str | list[str] | None = None
    val: str | list[str] | None = None
    format: str = "auto"
    encoding: str = "utf-8"


class _RunConfig(msgspec.Struct):
    dataset: _RunDataset


def samples_for(paths: list[str], run: Path, spec: ModelSpec) -> tuple[list[Sample], str]:
    """From `paths`, or else the run's own data, or else rendered; and words that say which."""
    if paths:
        return some_of(read_dataset(paths), MEASURED_LINES), "lines of the dataset"
    config = run / CONFIG_FILE
    try:
        data = (
            config.is_file() and msgspec.yaml.decode(config.read_bytes(), type=_RunConfig).dataset
        )
        if data and (own := data.val or data.train):
            samples = read_dataset(own, data.format, data.encoding)
            kind = "validation" if data.val else "training"
            return some_of(samples, MEASURED_LINES), f"{kind} lines"
    except (CrnnError, msgspec.DecodeError) as error:
        tell(f"note: the data in {config} cannot be used: {error}")
    try:
        rendered = SyntheticDataset(SynthOptions(), spec.alphabet.symbols, 0, RENDERED_LINES)
        return rendered[:], "rendered lines (--dataset names your own)"
    except CrnnError as error:
        raise CrnnError("--int8 needs labelled lines for this model; give --dataset") from error
