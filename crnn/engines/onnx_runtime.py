"""Runs an ONNX model on the CPU, after checking that it keeps to itself."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message
from numpy.typing import NDArray

from crnn.engines.batching import Engine
from crnn.errors import CrnnError
from crnn.lines import Pixels
from crnn.spec import ModelSpec

onnxruntime.disable_telemetry_events()

FATAL_ONLY = 4


def read_onnx(path: Path) -> tuple[ModelSpec, onnx.ModelProto]:
    """A model file that may come from anyone: it can neither open other files nor run for ever."""
    try:
        model = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError as error:
        raise CrnnError(f"{path} is damaged or is not an ONNX model") from error
    spec = ModelSpec.from_metadata({item.key: item.value for item in model.metadata_props}, path)
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise CrnnError(f"{path} is refused: it takes data from other files")
        if isinstance(part, onnx.NodeProto) and not _is_arithmetic(part):
            raise CrnnError(f"{path} is refused: crnn models have no {part.op_type!r} operator")
    return spec, model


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


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """One thread a call: running whole batches side by side scales better than splitting one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    # Patterns are planned and kept for each input shape, and shapes here rarely repeat.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
    )


def onnx_engine(spec: ModelSpec, model: onnx.ModelProto, path: Path) -> Engine:
    """An engine that several threads may call at once. `path` names the model in messages."""
    # onnxruntime's exceptions have no common base but Exception.
    try:
        session = _session(model)
    except Exception as error:
        raise CrnnError(f"{path} cannot be loaded: {error}") from error

    def engine(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        try:
            (log_probs,) = session.run(["log_probs"], {"images": images, "widths": widths})
        except Exception as error:
            raise CrnnError(f"{path} cannot be run: {error}") from error
        expected = (spec.frames(images.shape[-1]), len(images), spec.alphabet.classes)
        if log_probs.shape != expected:
            raise CrnnError(
                f"{path} does not match its spec: it gave shape {log_probs.shape}, not {expected}"
            )
        return np.asarray(log_probs, np.float32)

    return engine
