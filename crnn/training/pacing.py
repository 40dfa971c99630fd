"""Keeps the run's clock, and decides for all ranks alike when to validate, save and stop."""

import math
import signal
import time
from types import FrameType
from typing import Any

from lightning.pytorch import Callback, Trainer

from crnn.errors import tell
from crnn.training.hardware import release_freed_memory
from crnn.training.module import Module
from crnn.training.progress import Budget, Position
from crnn.training.run_folder import RunFolder
from crnn.training.stream import Turn

VALIDATIONS = 20
"""In a run, if they are cheap enough."""
MOST_STEPS_UNVALIDATED = 2000
LINES_PER_VALIDATED_LINE = 8
"""Training lines between validations, which keeps them to a few per cent of the time."""
PATIENCE = 5
LEARNED = 0.5
"""Above this CER a level curve is the all-blank start of CTC training, not its end."""


class Interrupted(Exception):
    """A signal ended the run, and it has been saved."""

    def __init__(self, number: int) -> None:
        self.number = number


class Pacer(Callback):
    def __init__(self, module: Module, budget: Budget, folder: RunFolder, began: float) -> None:
        """`began` is the `time.monotonic()` at which the command started."""
        self._module, self._budget, self._folder = module, budget, folder
        self._progress = module.progress
        self._zero = began - self._progress.seconds
        self._saved_at = self._progress.seconds
        self._received = self._agreed_signal = 0

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        # Lightning's own handling saves nothing, exits with 0, and waits for the GPU at each step.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        self._validates_by_itself = trainer.val_check_batch == math.inf
        if not self._progress.step:
            now = self._module.ranks.from_first(self._clock())
            self._saved_at = self._progress.first_step_at = now

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._received = number
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A second Ctrl-C does not wait.

    def _clock(self) -> float:
        return time.monotonic() - self._zero

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        """Between steps, and after any validation, is where a run can be taken up again."""
        progress = self._progress
        if progress.step % trainer.accumulate_grad_batches:
            return
        due = progress.seconds - self._saved_at >= self._module.config.save_every
        if due or self._agreed_signal:
            self._save(trainer)
            release_freed_memory()
        if self._agreed_signal:
            raise Interrupted(self._agreed_signal)

    def on_train_batch_end(
        self, trainer: Trainer, _: Any, loss: Any, turn: Turn, index: int
    ) -> None:
        progress, position = self._progress, turn.next_position
        own = self._clock(), self._received, turn.epochs, len(turn.batch.widths)
        seconds, signals, epochs, lines, pools, batches = self._module.ranks.gather_numbers(
            *own, position.pool, position.batch
        )
        self._agreed_signal = int(max(signals))
        progress.step += 1
        progress.lines += int(sum(lines))
        progress.seconds, progress.epochs = seconds[0], min(epochs)
        progress.positions = [Position(int(p), int(b)) for p, b in zip(pools, batches, strict=True)]
        progress.spent = self._budget.spent(progress)
        if progress.spent >= 1:
            trainer.should_stop = True  # Lightning then validates once more.
        if self._validates_by_itself:
            trainer.val_check_batch = 1 if self._validation_is_due() else math.inf

    def _validation_is_due(self) -> bool:
        progress, latest = self._progress, self._progress.latest
        # The first comes sooner, to show a CER and to learn how long one takes.
        spacing = LINES_PER_VALIDATED_LINE if latest else 2
        affordable = spacing * len(self._module.references)
        return progress.lines - progress.validated_lines >= affordable and (
            progress.spent - progress.validated_spent >= 1 / VALIDATIONS
            or progress.step - (latest.step if latest else 0) >= MOST_STEPS_UNVALIDATED
        )

    def on_validation_end(self, trainer: Trainer, *_: Any) -> None:
        module, progress = self._module, self._progress
        progress.validated_lines, progress.validated_spent = progress.lines, progress.spent
        best = progress.best
        if best and best.step == progress.step and trainer.is_global_zero:
            self._folder.write_best(module.spec, module.best_weights, best)
            self._folder.write_readings(module.readings)
        stalled = best and best.counts.cer < LEARNED and progress.stale_validations >= PATIENCE
        if stalled and self._budget.ends_early and progress.cooling_from is None:
            progress.cooling_from = progress.spent
            if trainer.is_global_zero:
                tell("validation has stopped improving, so the run is cooling down to end early")

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self._progress.finished = self._progress.spent >= 1
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        self._saved_at = self._progress.seconds
        trainer.save_checkpoint(self._folder.checkpoint, weights_only=False)
        if trainer.is_global_zero:
            self._folder.write_skipped(self._progress.skipped)
