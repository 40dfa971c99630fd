"""The typed schema of a run's settings. Their values are in `configs/`."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from crnn.data.synth.options import SynthOptions
from crnn.decoding.options import DecoderOptions
from crnn.errors import CrnnError
from crnn.lines import Geometry
from crnn.records import Positive, Record, Share
from crnn.spec import NetworkSpec
from crnn.text import Direction, TextRules

_INSTALLED = Path(__file__).parents[1] / "configs"
CONFIG_FOLDER = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "configs"

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
AboveZero = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Auto = Literal["auto"]
Preset = TypeVar("Preset")
Paths = str | list[str] | None


class DatasetConfig(Record, frozen=True, kw_only=True):
    train: Paths = None
    val: Paths = None
    format: str = "auto"
    encoding: str = "utf-8"
    corrections: str | None = None
    val_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.1
    val_limit: Positive = 10_000
    cache_mb: Amount = 1024
    synthetic_share: Share = 0
    synthetic_epoch: Positive = 10_000
    synthetic_val: Positive = 200
    synth: SynthOptions = SynthOptions()


class AlphabetConfig(Record, frozen=True):
    name: str
    path: str | None = None


class ModelConfig(Record, frozen=True):
    image: Geometry
    frames_per_symbol: Amount
    network: NetworkSpec
    dropout: Annotated[float, msgspec.Meta(ge=0, le=0.9)]


class LossConfig(Record, frozen=True):
    backend: Literal["warpctc", "torch"]


class OptimizerConfig(Record, frozen=True):
    name: Literal["muon", "adamw", "adadelta"]
    lr: AboveZero
    decay: Amount
    warmup: Share
    cooldown: Share


class AugmentConfig(Record, frozen=True):
    """The most of each distortion; 0 turns it off. `configs/augment` explains the units."""

    stretch: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0
    zoom: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0
    shrink: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0
    shift: Share = 0
    slope: Share = 0
    slant: Share = 0
    elastic: Share = 0
    margin: Share = 0
    blur: Share = 0
    stroke: Annotated[float, msgspec.Meta(ge=0, le=3)] = 0
    contrast: Share = 0
    noise: Share = 0
    erase: Share = 0
    invert: Share = 0


class Config(Record, frozen=True, kw_only=True):
    dataset: DatasetConfig
    alphabet: AlphabetConfig
    text: TextRules
    direction: Direction | Auto
    model: ModelConfig
    init: str | None
    loss: LossConfig
    optimizer: OptimizerConfig
    augment: AugmentConfig
    decoder: DecoderOptions
    batch_columns: Positive | Auto
    minutes: AboveZero | None
    epochs: AboveZero | None
    out: str | None
    resume: bool
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    save_every: Amount
    threads: Positive | Auto
    workers: Count | Auto
    trainer: dict[str, Any]


def read_preset(group: str, name: str, schema: type[Preset]) -> Preset:
    """One option of a config group, for the commands that do not go through Hydra."""
    return msgspec.yaml.decode((CONFIG_FOLDER / group / f"{name}.yaml").read_bytes(), type=schema)


def parse_config(composed: DictConfig) -> Config:
    try:
        values = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        return msgspec.convert(values, Config)
    except OmegaConfBaseException as error:
        raise CrnnError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        raise CrnnError(f"{key.rstrip('`') or 'settings'}: {cause}") from error
