"""The compiled CTC recursions. Nothing here includes a torch header.

`from crnn.ext import _loss` checks that the module was built from the sources beside it.
"""

import hashlib
import importlib
import importlib.util
import pkgutil
from pathlib import Path
from types import ModuleType

__path__ = pkgutil.extend_path(__path__, __name__)

MODULES = ("_loss", "_search")
SOURCES = Path(__file__).parent
REINSTALL = "run `pip install .` in crnn's checkout (with `--editable` for a development install)"


def load(name: str) -> ModuleType:
    spec = importlib.util.find_spec(f"{__name__}.{name}")
    if spec is None or spec.origin is None:
        raise ImportError(f"crnn.ext.{name} is not compiled for this Python: {REINSTALL}")
    if not _is_current(Path(spec.origin).with_name(f"{name}.sha256")):
        raise ImportError(f"crnn.ext.{name} was compiled from other sources: {REINSTALL}")
    try:
        return importlib.import_module(spec.name)
    except ImportError as error:
        raise ImportError(f"crnn.ext.{name} does not load ({error}): {REINSTALL}") from None


def _is_current(listing: Path) -> bool:
    """The build lists each source file after its digest."""
    try:
        entries = (line.split(maxsplit=1) for line in listing.read_text("utf-8").splitlines())
        return all(
            hashlib.sha256((SOURCES / path).read_bytes()).hexdigest() == digest
            for digest, path in entries
        )
    except FileNotFoundError:
        return False


def __getattr__(name: str) -> ModuleType:
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return load(name)
