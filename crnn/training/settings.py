"""The settings that every run has. Their values are in `configs/`, and each task adds its own.

A value of `auto` is resolved once, before the first step. From then on settings are only read.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec
from msgspec.structs import replace

from crnn.bundled import bundled_names
from crnn.errors import CrnnError
from crnn.records import Positive, Record, Share

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
AboveZero = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Auto = Literal["auto"]
Paths = str | list[str] | None
Flat = dict[str, Any]
"""Settings by their dotted keys."""

RATES_AND_DECAYS = {"muon": (0.02, 8.0), "adamw": (0.002, 0.5), "adadelta": (1.0, 0.0)}
BUDGET_KEYS = ("minutes", "epochs", "stop_early", "trainer.max_steps", "trainer.max_epochs")

_BUDGET = "the budget is minutes, epochs or trainer.max_steps"
REFUSED_TRAINER_KEYS: dict[str, tuple[object, str]] = {
    "min_epochs": (None, _BUDGET),
    "min_steps": (None, _BUDGET),
    "fast_dev_run": (False, "give trainer.max_steps=1"),
    "limit_train_batches": (1.0, _BUDGET),
    "overfit_batches": (0, "give a small dataset.train"),
    "limit_val_batches": (1.0, "dataset.val_limit=N shortens validation"),
    "limit_test_batches": (1.0, "a run has no test set; see `crnn evaluate`"),
    "limit_predict_batches": (1.0, "a run does not predict; see `crnn predict`"),
    "check_val_every_n_epoch": (None, "give trainer.val_check_interval=STEPS"),
    "num_sanity_val_steps": (0, "the first validation comes early anyway"),
    "reload_dataloaders_every_n_epochs": (0, "the data is read once"),
    "enable_checkpointing": (True, "a run always saves; save_every=SECONDS says how often"),
    "use_distributed_sampler": (False, "the run deals out its samples itself"),
    "sync_batchnorm": (False, "each device keeps its own statistics"),
    "barebones": (False, "a run always saves and reports"),
    "default_root_dir": (None, "give out=FOLDER"),
    "plugins": (None, "the run has its own"),
    "model_registry": (None, "a run uploads nothing"),
}
"""Lightning's arguments that a run cannot honour: the value that does no harm, and the remedy."""


class OptimizerSettings(Record, frozen=True):
    name: Literal["muon", "adamw", "adadelta"]
    lr: AboveZero | Auto
    decay: Amount | Auto
    warmup: Share
    cooldown: Share
    pull: Annotated[float, msgspec.Meta(ge=0, lt=1)] | Auto = 0.0
    """The share of the way back to the starting weights that a step at the full rate takes."""
    blend: Annotated[float, msgspec.Meta(ge=0, lt=1)] | Auto = 0.0
    """The starting weights' share in those that are validated and saved."""

    @property
    def is_anchored(self) -> bool:
        return any(value not in (0, "auto") for value in (self.pull, self.blend))

    def resolved(self, pace: float = 1.0, caution: float = 0.0) -> "OptimizerSettings":
        """An automatic rate is `pace` times the usual one, and its weight decay goes with it.

        Decay ends as `caution` reaches 1, where a pull to the starting weights replaces it.
        """
        lr, decay = RATES_AND_DECAYS[self.name]
        pace = pace if self.lr == "auto" else 1.0
        return replace(
            self,
            lr=chosen(self.lr, lr * pace),
            decay=chosen(self.decay, decay * pace * (1 - caution)),
            pull=chosen(self.pull, 0.0),
            blend=chosen(self.blend, 0.0),
        )


class RunSettings(Record, frozen=True, kw_only=True):
    PATHS: ClassVar[tuple[str, ...]] = ("init",)
    """Keys that are stored as absolute paths, so that a run resumes from any working folder."""
    FIXED: ClassVar[tuple[str, ...]] = ("task", "experiment", "init", "optimizer", "seed")
    """Keys that cannot change when a run resumes."""
    BY_MACHINE: ClassVar[tuple[str, ...]] = ("threads", "workers", "trainer")
    """Keys that are resolved again when a run resumes, as it may have moved."""

    task: str = "recognizer"
    experiment: str | None = None
    init: str | None
    init_choices: tuple[str, ...] = ()
    optimizer: OptimizerSettings
    minutes: AboveZero | None
    epochs: AboveZero | None
    stop_early: bool | Auto = "auto"
    out: str | None
    resume: bool
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    save_every: Amount
    threads: Positive | Auto
    workers: Count | Auto
    trainer: dict[str, Any]

    def check(self) -> None:
        """Refuses what could only be ignored."""
        for key, (harmless, remedy) in REFUSED_TRAINER_KEYS.items():
            value = self.trainer.get(key)
            # To Lightning, 1 is one batch and 1.0 is all of them.
            if value is not None and (value != harmless or (type(value) is int and value == 1)):
                raise CrnnError(f"trainer.{key} cannot be set; {remedy}")
        for key in ("max_steps", "max_epochs", "log_every_n_steps", "accumulate_grad_batches"):
            value = self.trainer.get(key)
            is_unlimited = key.startswith("max") and value == -1
            if not (value is None or is_unlimited or (type(value) is int and value > 0)):
                raise CrnnError(f"trainer.{key} must be a whole number above 0, not {value}")

    def limit(self, name: Literal["max_steps", "max_epochs"]) -> int | None:
        return max(self.trainer.get(name) or 0, 0) or None

    def with_budget(self, epochs: float) -> Self:
        """Gives a run that has no budget these epochs, or fewer if it stops improving."""
        if self.minutes or self.epochs or self.limit("max_steps") or self.limit("max_epochs"):
            return replace(self, stop_early=chosen(self.stop_early, False))
        return replace(self, epochs=float(epochs), stop_early=chosen(self.stop_early, True))

    def flat(self) -> Flat:
        return flattened(msgspec.to_builtins(self))

    @classmethod
    def from_flat(cls, values: Flat) -> Self:
        anchored = {
            key: _absolute(key, value) if key in cls.PATHS else value
            for key, value in values.items()
        }
        return convert(nested(anchored), cls)


def chosen[Schema](value: Schema | Auto, automatic: Schema) -> Schema:
    return automatic if value == "auto" else value


def convert[Schema](values: object, schema: type[Schema], key: str = "") -> Schema:
    """`key` is where the values stand among the settings."""
    try:
        return msgspec.convert(values, schema)
    except msgspec.ValidationError as error:
        cause, _, inner = str(error).partition(" - at `$.")
        place = ".".join(filter(None, (key, inner.rstrip("`"))))
        raise CrnnError(f"{place or 'settings'}: {cause}") from error


def flattened(values: Mapping[str, Any], prefix: str = "") -> Flat:
    """Lists, changes to their items, and each of Lightning's arguments stay whole."""
    flat: Flat = {}
    for name, value in values.items():
        is_group = isinstance(value, Mapping) and not all(str(key).isdigit() for key in value)
        if is_group and prefix != "trainer.":
            flat |= flattened(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def nested(flat: Flat) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in flat.items():
        *parents, name = key.split(".")
        group = values
        for parent in parents:
            if not isinstance(group.get(parent), dict):
                group[parent] = {}
            group = group[parent]
        group[name] = value
    return values


def is_under(key: str, groups: Iterable[str]) -> bool:
    return any(key == group or key.startswith(f"{group}.") for group in groups)


def _absolute(key: str, paths: Any) -> Any:
    if isinstance(paths, list | tuple):
        return [_absolute(key, path) for path in paths]
    names = ["auto", "none", *bundled_names()] if key == "init" else []
    names += ["builtin", "system"] if key.endswith(".fonts") else []
    if not paths or not isinstance(paths, str) or paths in names:
        return paths
    return os.path.abspath(os.path.expanduser(paths))
