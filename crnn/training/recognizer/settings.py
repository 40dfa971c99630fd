"""The settings of a run that trains a recognizer."""

from typing import Annotated, Any, Literal

import msgspec

from crnn.data.synth.options import SynthOptions
from crnn.decoding.options import DecoderOptions
from crnn.errors import CrnnError
from crnn.records import Positive, Record, Share
from crnn.spec import ConvSpec, RecurrentSpec
from crnn.text import Direction
from crnn.training.settings import Amount, Auto, Paths, RunSettings

ItemChanges = dict[str | int, dict[str, Any]]
"""To some layers of a list that is otherwise `auto`, as in `model.network.convs.0.channels=8`."""


class DatasetSettings(Record, frozen=True, kw_only=True):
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
    synthetic_symbols: str | None = "auto"
    """Those that rendered lines may have. None takes them from the sources of text."""
    synth: SynthOptions = SynthOptions()


class AlphabetSettings(Record, frozen=True):
    name: str
    path: str | None = None
    symbols: str | None = None
    """The alphabet itself, in its order. The other two say where it comes from."""


class TextSettings(Record, frozen=True):
    normalization: Literal["auto", "NFC", "NFKC", "NFD", "none"]
    whitespace: Literal["auto", "collapse", "keep"]
    fold_case: bool | Auto


class NetworkSettings(Record, frozen=True):
    convs: tuple[ConvSpec, ...] | ItemChanges | Auto
    recurrent: tuple[RecurrentSpec, ...] | ItemChanges | Auto
    shortcut: bool | Auto = False


class ModelSettings(Record, frozen=True, kw_only=True):
    preset: str = "small"
    """Fills in what is `auto`, unless an initial model does."""
    image: dict[str, Any]
    """The keys of a `Geometry`."""
    frames_per_symbol: Amount | Auto
    network: NetworkSettings
    dropout: Annotated[float, msgspec.Meta(ge=0, le=0.9)] | Auto


class LossSettings(Record, frozen=True):
    backend: Literal["warpctc", "torch"]


class AugmentSettings(Record, frozen=True):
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


class RecognizerSettings(RunSettings, frozen=True, kw_only=True):
    PATHS = (
        *RunSettings.PATHS,
        *("dataset.train", "dataset.val", "dataset.corrections", "alphabet.path"),
        *("dataset.synth.fonts", "dataset.synth.corpus", "dataset.synth.words"),
        *("decoder.lm", "decoder.lexicon"),
    )
    FIXED = (*RunSettings.FIXED, "alphabet", "text", "direction", "model")
    BY_MACHINE = (*RunSettings.BY_MACHINE, "batch_columns", "batch_lines", "loss")

    init_choices: tuple[str, ...] = ("starter",)
    dataset: DatasetSettings
    alphabet: AlphabetSettings
    text: TextSettings
    direction: Direction | Auto
    model: ModelSettings
    loss: LossSettings
    augment: AugmentSettings
    decoder: DecoderOptions
    batch_columns: Positive | Auto
    batch_lines: Positive | Auto | None = "auto"

    def check(self) -> None:
        super().check()
        data, usual = self.dataset, DatasetSettings()
        is_rendered = data.synthetic_share == 1
        if is_rendered and (data.train or data.corrections):
            raise CrnnError(
                "this run renders all its lines, and would not use dataset.train; "
                "give +experiment=lines to train on it, or dataset=mixed for both"
            )
        if data.val_share != usual.val_share and (data.val or is_rendered):
            raise CrnnError(
                "dataset.val_share holds out a part of dataset.train; leave it out here"
            )
        for key in ("corpus", "words", "pattern", "fonts"):
            if not data.synthetic_share and getattr(data.synth, key) != getattr(usual.synth, key):
                raise CrnnError(f"dataset.synth.{key} needs dataset=mixed or dataset=synthetic")
