"""`crnn.fit`: the training command, called from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from hydra import compose, initialize_config_dir, version
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf

from crnn.data.in_memory import Pairs, read_pairs
from crnn.errors import CrnnError, tell
from crnn.model.presets import CONFIG_FOLDER, preset_names
from crnn.training.overrides import for_hydra
from crnn.training.request import Request, values_of
from crnn.training.run import Result, run
from crnn.training.settings import Flat, flattened, is_under
from crnn.training.task import Interrupted

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[PathLike] | Pairs | None


def fit(
    train: Data,
    val: Data = None,
    experiment: str = "lines",
    out: PathLike | None = None,
    callbacks: Iterable[Any] = (),
    logger: Any = None,
    **settings: Any,
) -> Result:
    """Train a model, as `python -m crnn.train` does. Raises CrnnError for bad input.

    `train` and `val` are paths, or sequences of `(image, text)` pairs. `settings` are the command
    line's keys: a group takes an option's name or a dict, as in `model="base"` and
    `optimizer={"lr": 0.01}`. `callbacks` and `logger` are Lightning's.
    """
    options = {k: v for k, v in settings.items() if isinstance(v, str) and preset_names(k)}
    given = flattened(_plain({k: v for k, v in settings.items() if k not in options}))
    given = {key: value for key, value in given.items() if value != {}}
    samples = {}
    for name, data in (("train", train), ("val", val)):
        if _is_paths(data):
            given[f"dataset.{name}"] = _plain(data)
        elif data is not None:
            samples[name], given[f"dataset.{name}"] = read_pairs(data, name), None  # type: ignore[arg-type]
    given |= {"out": os.fspath(out)} if out is not None else {}
    overrides = for_hydra([f"{k}={v}" for k, v in {"experiment": experiment, **options}.items()])
    values = {k: v for k, v in _composed(overrides).items() if not is_under(k, given)} | given
    named = [override.lstrip("+").partition("=")[0] for override in overrides]
    # The default must not contradict a run that is resumed.
    named = [name for name in named if name != "experiment" or experiment != "lines"]
    request = Request(
        values,
        [*named, *given],
        samples.get("train"),
        samples.get("val"),
        _listed(callbacks),
        _listed(logger),
    )
    try:
        with warnings.catch_warnings():
            result = run(request)
    except Interrupted as interruption:
        tell(f"stopped and saved; continue with out={str(interruption.folder)!r}, resume=True")
        raise KeyboardInterrupt from None
    if result is None:
        raise SystemExit(0)  # A further rank, which ran the user's script again to get here.
    tell(result.report)
    return result


def _is_paths(data: Data) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(item, str | os.PathLike) for item in data)
    return isinstance(data, str | os.PathLike)


def _plain(value: Any) -> Any:
    def convert(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise CrnnError(
            f"a setting cannot be a {type(item).__name__}; "
            "give callbacks and loggers as `callbacks=` and `logger=`"
        )

    return msgspec.to_builtins(value, enc_hook=convert)


def _listed(value: Any) -> list[Any]:
    if isinstance(value, bool) and value:
        raise CrnnError("logger takes a Lightning logger; the run has its own TensorBoard anyway")
    return list(value) if isinstance(value, Iterable) else [value] if value else []


def _composed(overrides: list[str]) -> Flat:
    """The caller may be a Hydra program itself, and gets its own Hydra back."""
    theirs, their_version = GlobalHydra.instance().hydra, version.getbase()
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(CONFIG_FOLDER)):
            composed = compose("train", overrides, return_hydra_config=True)
    except HydraException as error:
        cause = str(error).partition("Config search path")[0]
        raise CrnnError(" ".join(cause.split())) from error
    finally:
        GlobalHydra.instance().hydra = theirs
        version.VersionBase.instance().version_base = their_version
    choices = dict(composed.hydra.runtime.choices)
    own = [str(key) for key in composed if key != "hydra"]
    return values_of(OmegaConf.masked_copy(composed, own), choices)
