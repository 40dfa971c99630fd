"""Check this installation, and give the remedy for whatever is wrong."""

import argparse
import platform
from collections.abc import Callable
from functools import partial
from importlib import metadata
from importlib.util import find_spec

import crnn.ext
from crnn.errors import ALL_DONE, SOME_FAILED, CrnnError
from crnn.training.torchvision_check import torchvision_version

EXAMPLE = "crnn doctor"

READING_PACKAGES = ("crnn", "onnxruntime", "numpy", "pillow")
TRAINING_PACKAGES = ("torch", "lightning", "hydra-core")

Check = tuple[str, Callable[[], str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def run(args: argparse.Namespace) -> int:
    checks: list[Check] = [
        ("Python", lambda: f"{platform.python_version()} on {platform.platform()}"),
        *[(package, partial(_version, package)) for package in READING_PACKAGES],
        ("compiled modules", _compiled_modules),
        *_training_checks(),
    ]
    passed = [_report(name, check) for name, check in checks]
    return ALL_DONE if all(passed) else SOME_FAILED


def _training_checks() -> list[Check]:
    if not any(map(find_spec, ("torch", "lightning", "hydra"))):
        return [("training", lambda: "left out of this light install; `pip install .` adds it")]
    checks: list[Check] = [
        *[(package, partial(_version, package)) for package in TRAINING_PACKAGES],
        ("torchvision", torchvision_version),
        ("warpctc_pytorch", _warpctc),
        ("text shaping", _text_shaping),
    ]
    try:
        from crnn.model.ctc import diagnosis
    except (ImportError, OSError) as error:
        return [*checks, ("loss", partial(_fail, f"cannot be loaded: {error}"))]
    return [*checks, *diagnosis.checks()]


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"{name:<18}{check()}", flush=True)
    except (CrnnError, ImportError, RuntimeError) as error:
        print(f"{name:<18}PROBLEM: {error}", flush=True)
        return False
    return True


def _fail(message: str) -> str:
    raise CrnnError(message)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return _fail(f"not installed; {crnn.ext.REINSTALL}")


def _compiled_modules() -> str:
    for name in crnn.ext.MODULES:
        crnn.ext.load(name)
    return "up to date"


def _warpctc() -> str:
    # The old binding was published under many names, and all write to the same folder as we do.
    names = {distribution.name or "" for distribution in metadata.distributions()}
    if old := sorted(name for name in names if name.lower().startswith("warpctc")):
        return _fail(
            f"an old binding is installed beside ours; run `pip uninstall {' '.join(old)}`, "
            f"and then {crnn.ext.REINSTALL}"
        )
    return "provided by crnn"


def _text_shaping() -> str:
    from PIL import features

    if features.check_feature("raqm"):
        return f"Raqm {features.version_feature('raqm')}"
    return (
        "absent, which matters only for rendering Arabic or Indic text; "
        "install FriBiDi (`apt install libfribidi0`, `brew install fribidi`)"
    )
