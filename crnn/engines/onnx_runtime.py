"""Runs an ONNX model on the CPU."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from crnn import bundled
from crnn.engines.batching import Engine
from crnn.errors import CrnnError
from crnn.lines import Pixels
from crnn.spec import Metadata, ModelSpec

if TYPE_CHECKING:
    import onnx

onnxruntime.disable_telemetry_events()

FATAL_ONLY = 4


class Session:
    """A graph of any kind. It runs on the thread that calls it. `path` names it in messages."""

    def __init__(self, content: bytes, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Running whole batches side by side scales better than splitting one.
        options.intra_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        # Patterns are planned and kept for each input shape, and shapes here rarely repeat.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self.path = path
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's exceptions have no other common base.
            raise CrnnError(f"{path} cannot be loaded: {error}") from error
        self.metadata: Metadata = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, outputs: list[str], inputs: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        try:
            return list(self._session.run(outputs, inputs))
        except Exception as error:
            raise CrnnError(f"{self.path} cannot be run: {error}") from error


def open_session(path: Path) -> Session:
    """A bundled graph is as trusted as this code, which spares a start the import of onnx."""
    content = path.read_bytes()
    if path.parent.parent != bundled.FOLDER:
        from crnn.engines.onnx_safety import check_graph

        check_graph(content, path)
    return Session(content, path)


def onnx_engine(spec: ModelSpec, model: "onnx.ModelProto", path: Path) -> Engine:
    return session_engine(spec, Session(model.SerializeToString(), path))


def session_engine(spec: ModelSpec, session: Session) -> Engine:
    def engine(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        (log_probs,) = session(["log_probs"], {"images": images, "widths": widths})
        expected = (spec.frames(images.shape[-1]), len(images), spec.alphabet.classes)
        if log_probs.shape != expected:
            raise CrnnError(
                f"{session.path} does not match its spec: "
                f"it gave shape {log_probs.shape}, not {expected}"
            )
        return np.asarray(log_probs, np.float32)

    return engine
