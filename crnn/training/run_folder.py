"""The files of a run. Only the first rank writes, and each file is replaced whole or not at all."""

import itertools
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import msgspec

from crnn.bundled import file_digest
from crnn.data.overlap import TRAINED_FILE, Fingerprints, encode_fingerprints
from crnn.data.sample import Skipped
from crnn.data.skipped import write_skipped
from crnn.errors import CrnnError
from crnn.files import atomic_write, write_errors
from crnn.files.rows import tsv_row
from crnn.training.settings import Flat, RunSettings, flattened
from crnn.training.task import Assessment, DataFacts, Export
from crnn.weights import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    INT8_FILE,
    ONNX_FILE,
    SUMMARY_FILE,
    WEIGHTS_FILE,
    encode_arrays,
)

LOCK_FILE = ".lock"
SKIPPED_FILE = "skipped.tsv"
_BEFORE_FIRST_SAVE = {SKIPPED_FILE, CONFIG_FILE, TRAINED_FILE, "tensorboard", "lightning_logs"}


def new_folder() -> Path:
    """Made at once, so that two jobs which start in the same second get one each."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        path = Path("runs") / (stamp if number == 1 else f"{stamp}-{number}")
        with write_errors(path), suppress(FileExistsError):
            path.mkdir(parents=True)
            break
        if not path.parent.is_dir():
            raise CrnnError(f"{path.parent} is not a folder; give out=FOLDER")
    return path


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / CONFIG_FILE
        self.checkpoint = path / CHECKPOINT_FILE
        self.skipped = path / SKIPPED_FILE
        self.trained = path / TRAINED_FILE
        self.tensorboard = path / "tensorboard"

    @contextmanager
    def held(self, resume: bool, is_new: bool = False) -> Iterator[None]:
        """Keeps other runs out. A folder that was made for nothing is removed again."""
        is_new = is_new or not self.path.exists()
        if not (is_new or self.path.is_dir()):
            raise CrnnError(f"{self.path} is already in use; choose another out=")
        lock = filelock.FileLock(self.path / LOCK_FILE, blocking=False)
        with write_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            with suppress(filelock.Timeout):
                lock.acquire()
        if not lock.is_locked:
            raise CrnnError(f"{self.path} is in use by another run; wait, or choose another out=")
        try:
            self._require_usable(resume)
            yield
        finally:
            with suppress(OSError):
                (self.path / LOCK_FILE).unlink()
                if is_new:
                    self.path.rmdir()
            lock.release()

    def _require_usable(self, resume: bool) -> None:
        """A run that never saved has left nothing to lose, and may start again."""
        names = {path.name for path in self.path.iterdir() if not path.name.startswith(".")}
        is_run = self.config.is_file()
        if resume and is_run and self.checkpoint.is_file():
            return
        if is_run and names & {WEIGHTS_FILE, ONNX_FILE} and CHECKPOINT_FILE not in names:
            raise CrnnError(
                f"{self.path} has a model but no {CHECKPOINT_FILE}, so it cannot be resumed; "
                f"go on from its weights with init={self.path} and another out="
            )
        is_unsaved = SKIPPED_FILE in names and (names <= _BEFORE_FIRST_SAVE or (resume and is_run))
        if names and not is_unsaved:
            remedy = "add resume=true to continue it, or " if is_run and not resume else ""
            raise CrnnError(f"{self.path} is already in use; {remedy}choose another out=")

    def read_settings(self) -> tuple[Flat, Flat]:
        """As the run used them, and what was asked for where that differs."""
        try:
            values = msgspec.yaml.decode(self.config.read_bytes(), type=dict[str, Any])
            asked = msgspec.convert(values.pop("asked", {}), Flat)
        except msgspec.DecodeError as error:
            raise CrnnError(f"{self.config} is damaged: {error}") from error
        return flattened(values), asked

    def begin(self, used: RunSettings, asked: RunSettings, trained: Fingerprints) -> None:
        values = used.flat()
        changed = {k: value for k, value in asked.flat().items() if value != values.get(k, value)}
        self._write(
            CONFIG_FILE, msgspec.yaml.encode(msgspec.to_builtins(used) | {"asked": changed})
        )
        if len(trained) or self.trained.exists():
            self._write(TRAINED_FILE, encode_fingerprints(trained))

    def write_skipped(self, data: DataFacts, found_since: Iterable[Skipped]) -> int:
        rows = dict.fromkeys([*data.skipped, *found_since])
        write_skipped(self.skipped, rows)
        return len(rows)

    def write_best(self, best: Assessment) -> None:
        for name in (SUMMARY_FILE, ONNX_FILE, INT8_FILE):  # They would describe earlier weights.
            (self.path / name).unlink(missing_ok=True)
        self._write(WEIGHTS_FILE, encode_arrays(*best.model))
        self._write_validation(best)

    def write_export(self, export: Export, summary: dict[str, Any]) -> dict[str, Any]:
        """Returns the summary as stored."""
        for name, content in export.files.items():
            self._write(name, content)
        self._write_validation(export.assessment)
        digest = file_digest(self.path / WEIGHTS_FILE)
        summary = summary | {"reads_with": export.reads_with, "weights_sha256": digest}
        self._write(SUMMARY_FILE, json.dumps(summary, indent=2).encode() + b"\n")
        return summary

    def _write_validation(self, assessment: Assessment) -> None:
        text = "".join(map(tsv_row, assessment.rows))
        self._write("validation.tsv", text.encode(errors="backslashreplace"))

    def _write(self, name: str, content: bytes) -> None:
        with atomic_write(self.path / name) as file:
            file.write(content)
