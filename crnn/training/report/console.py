"""What the terminal shows while a run goes on."""

import sys
from typing import Any

from tqdm import tqdm

from crnn.training.loop.progress import Progress
from crnn.training.task import Assessment

UNDER_WAY = 1000
"""Steps. A healthy run has begun to learn within a few hundred."""


class Console:
    """A bar on a terminal; a line for each validation in a log or a notebook."""

    def __init__(self, progress: Progress, error_label: str, bar: bool) -> None:
        self._progress, self._error_label = progress, error_label
        self._has_bar = bar and sys.stderr.isatty()
        self._bar: tqdm[Any] | None = None
        self._loss: float | None = None
        self._told: set[str] = set()

    def figures(self, step: int, figures: dict[str, float]) -> None:
        self._loss = figures.get("train/loss", self._loss)

    def stepped(self) -> None:
        if self._has_bar and self._bar is None:
            self._bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar}| {desc}", miniters=0)
        if self._bar is not None:
            self._bar.set_description_str(self._status(), refresh=False)
            self._bar.update(self._progress.state.spent - self._bar.n)

    def validated(self, assessment: Assessment) -> None:
        state = self._progress.state
        if not self._has_bar:
            print(f"{state.spent:4.0%} {self._status()}", file=sys.stderr, flush=True)
        self.stepped()
        if assessment.warning and (state.step >= UNDER_WAY or state.spent >= 1):
            self._tell_once(f"warning: {assessment.warning}")
        if state.cooling_from is not None:
            self._tell_once("validation has stopped improving, so the run cools down to end early")

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            tqdm.write(message, sys.stderr)

    def _status(self) -> str:
        state = self._progress.state
        parts = [f"epoch {state.epochs:.1f}"]
        if self._loss is not None:
            parts.append(f"loss {self._loss:.3f}")
        if state.latest and state.best:
            errors = f"{state.latest.error:.2%} (kept {state.best.error:.2%})"
            parts.append(f"{self._error_label} {errors}")
        left = (state.seconds - state.first_step_at) * (1 / max(state.spent, 1e-9) - 1)
        return ", ".join([*parts, f"{tqdm.format_interval(left)} left"])

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
