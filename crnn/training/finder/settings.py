"""The settings of a run that trains a line finder."""

from typing import Annotated

import msgspec

from crnn.data.synth.options import SynthOptions
from crnn.pages.unet import FinderSpec
from crnn.records import Positive, Record
from crnn.training.settings import Amount, Auto, Paths, RunSettings


class PageSettings(Record, frozen=True, kw_only=True):
    train: Paths
    val: Paths
    val_share: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    val_limit: Positive
    cache_mb: Amount
    synthetic_share: Annotated[float, msgspec.Meta(ge=0, lt=1)]
    synth: SynthOptions


class FinderSettings(RunSettings, frozen=True, kw_only=True):
    PATHS = (
        *RunSettings.PATHS,
        *("dataset.train", "dataset.val"),
        *("dataset.synth.fonts", "dataset.synth.corpus", "dataset.synth.words"),
    )
    FIXED = (*RunSettings.FIXED, "model")
    BY_MACHINE = (*RunSettings.BY_MACHINE, "batch_crops")

    dataset: PageSettings
    model: FinderSpec | Auto
    batch_crops: Positive | Auto
