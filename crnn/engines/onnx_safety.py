"""A model file may come from anyone. It must neither open other files nor run for ever."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message

from crnn.errors import CrnnError

DOMAIN = "com.microsoft"
"""That of onnxruntime's own operators."""
_INT8_OPERATORS = ("DynamicQuantizeLSTM", "MatMulIntegerToFloat")


def check_graph(content: bytes, path: Path) -> None:
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError as error:
        raise CrnnError(f"{path} is damaged or is not an ONNX model") from error
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise CrnnError(f"{path} is refused: it takes data from other files")
        if isinstance(part, onnx.NodeProto) and not _is_arithmetic(part):
            raise CrnnError(f"{path} is refused: crnn models have no {part.op_type!r} operator")


def _parts(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)


def _is_arithmetic(node: onnx.NodeProto) -> bool:
    if node.domain:
        return node.domain == DOMAIN and node.op_type in _INT8_OPERATORS
    return node.op_type != "Loop"
