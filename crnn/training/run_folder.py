"""The files of a run. Only the first rank writes, and each file is replaced whole or not at all."""

import itertools
import json
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from crnn.data.sample import Skipped
from crnn.data.skipped import write_skipped
from crnn.errors import CrnnError
from crnn.files import atomic_write, tsv_field
from crnn.spec import ModelSpec
from crnn.training.config import Config
from crnn.training.progress import Score
from crnn.weights import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    ONNX_FILE,
    WEIGHTS_FILE,
    Weights,
    write_weights,
)

if TYPE_CHECKING:
    from crnn.training.validation import Reading


def new_folder() -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S")
    names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("runs") / name).exists())


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / CONFIG_FILE
        self.checkpoint = path / CHECKPOINT_FILE
        self.weights = path / WEIGHTS_FILE
        self.onnx = path / ONNX_FILE
        self.skipped = path / "skipped.tsv"
        self.summary = path / "summary.json"
        self.tensorboard = path / "tensorboard"
        self.skipped_before_training: Sequence[Skipped] = ()

    @staticmethod
    def for_config(config: Config) -> "RunFolder":
        if config.out:
            return RunFolder(Path(config.out).expanduser())
        if config.resume:
            raise CrnnError("resume=true needs out=FOLDER, the run to continue")
        return RunFolder(new_folder())

    def require_unused(self, resume: bool) -> None:
        if not self.path.exists() or (resume and self.config.is_file()):
            return
        if not self.path.is_dir() or any(self.path.iterdir()):
            remedy = "add resume=true to continue it, or " if self.config.is_file() else ""
            raise CrnnError(f"{self.path} is already in use; {remedy}choose another out=")

    def begin(self, config: Config) -> None:
        """Called once the data is known to be usable, so a failed start leaves nothing behind."""
        self.require_unused(config.resume)
        self.path.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.config) as file:
            file.write(msgspec.yaml.encode(config))

    def write_skipped(self, found_since: Iterable[Skipped]) -> None:
        write_skipped(self.skipped, dict.fromkeys([*self.skipped_before_training, *found_since]))

    def write_best(self, spec: ModelSpec, weights: Weights, score: Score) -> ModelSpec:
        """Returns the spec as stored."""
        calibrated = msgspec.structs.replace(spec, calibration=score.calibration)
        # Both would describe earlier weights.
        self.onnx.unlink(missing_ok=True)
        self.summary.unlink(missing_ok=True)
        write_weights(self.weights, calibrated, weights)
        return calibrated

    def write_readings(self, readings: Iterable["Reading"]) -> None:
        rows = [
            ("id", "label", "prediction"),
            *((r.id, r.label, r.transcript.text) for r in readings),
        ]
        text = "".join("\t".join(map(tsv_field, row)) + "\n" for row in rows)
        with atomic_write(self.path / "validation.tsv") as file:
            file.write(text.encode(errors="backslashreplace"))

    def write_summary(self, summary: dict[str, Any]) -> None:
        with atomic_write(self.summary) as file:
            file.write(json.dumps(summary, indent=2).encode() + b"\n")
