"""Runs an ONNX model on the CPU, after checking that it keeps to itself."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message
from numpy.typing import NDArray

from crnn.engines.batching import Engine
from crnn.errors import CrnnError
from crnn.lines import Pixels
from crnn.spec import Metadata, ModelSpec

onnxruntime.disable_telemetry_events()

FATAL_ONLY = 4

Session = Callable[[list[str], dict[str, NDArray[Any]]], list[NDArray[Any]]]
"""From the names of outputs, and inputs by name. It runs on the thread that calls it."""


def read_graph(path: Path) -> onnx.ModelProto:
    """A model file that may come from anyone: it can neither open other files nor run for ever."""
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError as error:
        raise CrnnError(f"{path} is damaged or is not an ONNX model") from error
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise CrnnError(f"{path} is refused: it takes data from other files")
        if isinstance(part, onnx.NodeProto) and not _is_arithmetic(part):
            raise CrnnError(f"{path} is refused: crnn models have no {part.op_type!r} operator")
    return model


def graph_metadata(model: onnx.ModelProto) -> Metadata:
    return {item.key: item.value for item in model.metadata_props}


def _parts(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)


def _is_arithmetic(node: onnx.NodeProto) -> bool:
    if node.domain:
        return (node.domain, node.op_type) == ("com.microsoft", "DynamicQuantizeLSTM")
    return node.op_type != "Loop"


def make_session(model: onnx.ModelProto, path: Path) -> Session:
    """For a graph of any kind. `path` names it in messages."""
    options = onnxruntime.SessionOptions()
    # Running whole batches side by side scales better than splitting one.
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    # Patterns are planned and kept for each input shape, and shapes here rarely repeat.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's exceptions have no other common base.
        raise CrnnError(f"{path} cannot be loaded: {error}") from error

    def run(outputs: list[str], inputs: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        try:
            return list(session.run(outputs, inputs))
        except Exception as error:
            raise CrnnError(f"{path} cannot be run: {error}") from error

    return run


def onnx_engine(spec: ModelSpec, model: onnx.ModelProto, path: Path) -> Engine:
    session = make_session(model, path)

    def engine(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        (log_probs,) = session(["log_probs"], {"images": images, "widths": widths})
        expected = (spec.frames(images.shape[-1]), len(images), spec.alphabet.classes)
        if log_probs.shape != expected:
            raise CrnnError(
                f"{path} does not match its spec: it gave shape {log_probs.shape}, not {expected}"
            )
        return np.asarray(log_probs, np.float32)

    return engine
