"""The run's curves and pictures, in TensorBoard's files.

torch's `SummaryWriter` writes on a thread of its own, where a full disk ends in a traceback.
"""

import io
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]
from torch.utils.tensorboard import summary
from torchvision.transforms.functional import pil_to_tensor

from crnn.files import write_errors
from crnn.training.loop.progress import Progress
from crnn.training.task import Assessment

_summaries: Any = summary  # It has no annotations.


class TensorBoard:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self._progress = progress
        # TensorBoard reads the files in the order of their names.
        self._path = folder / f"events.out.tfevents.{time.time():017.6f}"
        # A start hides the steps that a crashed run took after its last save.
        first = progress.state.step + 1 if progress.state.step else 0
        self._pending: list[Any] = [
            Event(step=first, file_version="brain.Event:2"),
            Event(step=first, session_log=SessionLog(status=SessionLog.START)),
        ]

    def figures(self, step: int, figures: dict[str, float]) -> None:
        self._write(step, [_summaries.scalar(*figure) for figure in figures.items()])

    def stepped(self) -> None:
        """Only figures are recorded."""

    def validated(self, assessment: Assessment) -> None:
        shown = [
            _summaries.image(f"val/{name}", pil_to_tensor(image), dataformats="CHW")
            for name, image in assessment.pictures().items()
        ]
        self._write(self._progress.state.step, shown)

    def _write(self, step: int, summaries: list[Any]) -> None:
        events, self._pending = self._pending + [Event(step=step, summary=s) for s in summaries], []
        buffer = io.BytesIO()
        for event in events:
            event.wall_time = time.time()
            RecordWriter(buffer).write(event.SerializeToString())
        with write_errors(self._path):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                file.write(buffer.getbuffer())

    def close(self) -> None:
        """No file is kept open."""
