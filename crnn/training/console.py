"""What the terminal shows while a run goes on."""

import sys
from typing import Any

from lightning.pytorch import Callback
from tqdm import tqdm

from crnn.training.board import Board
from crnn.training.progress import Progress

ALL_BLANK = 0.99
BLANK_STEPS = 1000
"""A healthy run leaves the all-blank phase within a few hundred steps."""


class Console(Callback):
    """A bar on a terminal; a line for each validation in a log. For the first rank only."""

    def __init__(self, progress: Progress, board: Board, bar: bool) -> None:
        self._progress, self._board = progress, board
        self._has_bar = bar and sys.stderr.isatty()
        self._bar: tqdm[Any] | None = None
        self._warned = False

    def on_train_start(self, *_: Any) -> None:
        if self._has_bar:
            self._bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar}| {desc}", miniters=0)

    def on_train_batch_end(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.set_description_str(self._status(), refresh=False)
            self._bar.update(self._progress.spent - self._bar.n)

    def on_validation_end(self, *_: Any) -> None:
        progress, score = self._progress, self._progress.latest
        if self._bar is None:
            tqdm.write(f"{progress.spent:4.0%} {self._status()}", sys.stderr)
        self.on_train_batch_end()
        is_late = progress.step >= BLANK_STEPS or progress.spent >= 1
        if score and score.blank_share > ALL_BLANK and is_late and not self._warned:
            self._warned = True
            tqdm.write(
                f"warning: the output is still blank after {progress.step:,} steps. Train for "
                "longer, or see with `crnn data preview` that each image is one line, upright, "
                "and matches its label",
                sys.stderr,
            )

    def _status(self) -> str:
        progress, parts = self._progress, [f"epoch {self._progress.epochs:.1f}"]
        if self._board.loss is not None:
            parts.append(f"loss {self._board.loss:.3f}")
        if progress.latest and progress.best:
            latest, best = progress.latest.counts.cer, progress.best.counts.cer
            parts.append(f"CER {latest:.2%} (best {best:.2%})")
        left = (progress.seconds - progress.first_step_at) * (1 / max(progress.spent, 1e-9) - 1)
        return ", ".join([*parts, f"{tqdm.format_interval(left)} left"])

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
