"""Train a CRNN on images of text lines or words, and read with it."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# In a checkout, this source folder would otherwise hide a plain install's compiled modules.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from crnn.alphabet import Alphabet
    from crnn.decoding.beam import BeamDecoder
    from crnn.decoding.greedy import GreedyDecoder
    from crnn.errors import CrnnError
    from crnn.loading import load
    from crnn.model.ctc import ctc_loss
    from crnn.model.standalone import make_batch, make_network, save
    from crnn.results import Transcript
    from crnn.training.api import fit

__all__ = [
    "Alphabet",
    "BeamDecoder",
    "CrnnError",
    "GreedyDecoder",
    "Transcript",
    "ctc_loss",
    "fit",
    "load",
    "make_batch",
    "make_network",
    "save",
]

_HOMES = {
    "Alphabet": "crnn.alphabet",
    "BeamDecoder": "crnn.decoding.beam",
    "CrnnError": "crnn.errors",
    "GreedyDecoder": "crnn.decoding.greedy",
    "Transcript": "crnn.results",
    "ctc_loss": "crnn.model.ctc",
    "fit": "crnn.training.api",
    "load": "crnn.loading",
    "make_batch": "crnn.model.standalone",
    "make_network": "crnn.model.standalone",
    "save": "crnn.model.standalone",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading and decoding do not pay for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'crnn' has no attribute {name!r}")
    try:
        globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    except ModuleNotFoundError as error:
        from crnn.errors import how_to_get

        raise ModuleNotFoundError(f"crnn.{name}: {how_to_get(error)}", name=error.name) from None
    return globals()[name]
