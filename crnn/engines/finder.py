"""A `Finder` that runs its network in onnxruntime."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from crnn.bundled import find_model
from crnn.engines.factory import load_arrays
from crnn.engines.onnx_runtime import Session, open_session
from crnn.errors import CrnnError
from crnn.lines import Pixels
from crnn.pages.finder import Finder
from crnn.pages.maps import CELL, CHANNELS, Maps
from crnn.pages.unet import FinderSpec, checked_finder

if TYPE_CHECKING:
    import onnx


def load_finder(name: str | os.PathLike[str] = "finder") -> Finder:
    """The bundled line finder, or one from a run folder or a model file."""
    file = find_model(name, for_cpu=True)
    if file.suffix.lower() != ".onnx":
        from crnn.engines.finder_graph import finder_graph

        return make_finder(finder_graph(*checked_finder(*load_arrays(file), file)), file)
    session = open_session(file)
    FinderSpec.from_metadata(session.metadata, file)
    return _finder(session)


def make_finder(graph: "onnx.ModelProto", path: Path) -> Finder:
    return _finder(Session(graph.SerializeToString(), path))


def _finder(session: Session) -> Finder:
    def network(page: Pixels) -> Maps:
        (maps,) = session(["maps"], {"page": page})
        if maps.shape != (CHANNELS, page.shape[0] // CELL[0], page.shape[1] // CELL[1]):
            raise CrnnError(f"{session.path} is not a line finder: it gave shape {maps.shape}")
        return maps

    return Finder(network)
