"""The models that come with crnn, a folder each, and what a user's name for a model stands for."""

import hashlib
import os
from pathlib import Path

import msgspec

from crnn.errors import CrnnError
from crnn.weights import CHECKPOINT_FILE, INT8_FILE, ONNX_FILE, SUMMARY_FILE, WEIGHTS_FILE

FOLDER = Path(__file__).parent


class _Summary(msgspec.Struct):
    """What a finished run says about its model files."""

    reads_with: str
    weights_sha256: str


def bundled_names() -> list[str]:
    return sorted(file.parent.name for file in FOLDER.glob(f"*/{WEIGHTS_FILE}"))


def find_model(name: str | os.PathLike[str], *, for_cpu: bool = False) -> Path:
    """The file that a user means by a bundled model's name, a run folder or a file.

    That is the float32 weights where there is a choice, or with `for_cpu` the file that a CPU
    should read with. A folder that is called like a bundled model is named as `./starter`.
    """
    if name in bundled_names():
        return FOLDER / name / (ONNX_FILE if for_cpu else WEIGHTS_FILE)
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        raise CrnnError(
            f"{path}: no such model; give a run folder, a model file or one of "
            f"{', '.join(bundled_names())}"
        )
    if for_cpu and _reads_in_int8(path):
        return path / INT8_FILE
    for file in (WEIGHTS_FILE, ONNX_FILE, CHECKPOINT_FILE):
        if (path / file).is_file():
            return path / file
    raise CrnnError(f"{path} has no {WEIGHTS_FILE}, {ONNX_FILE} or {CHECKPOINT_FILE}")


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _reads_in_int8(run: Path) -> bool:
    """Whether the run found its int8 copy good enough, and that is still a copy of its weights."""
    try:
        summary = msgspec.json.decode((run / SUMMARY_FILE).read_bytes(), type=_Summary)
        is_chosen = summary.reads_with == INT8_FILE and (run / INT8_FILE).is_file()
        return is_chosen and summary.weights_sha256 == file_digest(run / WEIGHTS_FILE)
    except (OSError, msgspec.DecodeError):
        return False
