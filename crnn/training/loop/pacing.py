"""Decides for all ranks alike when to validate, save and stop."""

import math
import signal
import threading
from types import FrameType
from typing import Any

from lightning.pytorch import Callback, Trainer

from crnn.machine import release_freed_memory
from crnn.training.loop.module import Module
from crnn.training.loop.progress import Position
from crnn.training.loop.stream import Step
from crnn.training.run_folder import RunFolder
from crnn.training.task import Assessment, Interrupted


class Pacer(Callback):
    def __init__(self, module: Module, folder: RunFolder) -> None:
        self._module, self._folder, self._progress = module, folder, module.progress
        self._saved_best: Assessment | None = None
        self._has_saved_a_model = bool(self._progress.state.step and self._progress.best)
        self._received = self._agreed_signal = 0

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        # Lightning's own handling saves nothing, exits with 0, and waits for the GPU at each step.
        trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, self._on_signal)
        interval = self._module.settings.trainer.get("val_check_interval")
        self._validates_by_itself = interval is None or isinstance(interval, float)
        self._progress.start(self._module.ranks.from_first(self._progress.clock()))
        self._saved_at = self._progress.state.seconds

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._received = number
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A second Ctrl-C does not wait.

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        """Between steps, and after any validation, is where a run can be taken up again."""
        state = self._progress.state
        if state.step % trainer.accumulate_grad_batches:
            return
        is_due = state.seconds - self._saved_at >= self._module.settings.save_every
        has_first_model = state.latest and not self._has_saved_a_model
        if self._agreed_signal or (state.step and (is_due or has_first_model)):
            self._save(trainer)
            release_freed_memory()
        if self._agreed_signal:
            raise Interrupted(self._agreed_signal, self._folder.path)

    def on_train_batch_end(
        self, trainer: Trainer, _: Any, loss: Any, step: Step, index: int
    ) -> None:
        progress, position = self._progress, step.next_position
        own = progress.clock(), self._received, step.epochs, step.batch.samples
        seconds, signals, epochs, samples, pools, batches = self._module.ranks.gather_numbers(
            *own, position.pool, position.batch
        )
        self._agreed_signal = int(max(signals))
        positions = [Position(int(p), int(b)) for p, b in zip(pools, batches, strict=True)]
        progress.advance(seconds[0], min(epochs), int(sum(samples)), positions)
        if progress.state.spent >= 1:
            trainer.should_stop = True  # Lightning then validates once more.
        if self._validates_by_itself:
            trainer.val_check_batch = 1 if progress.validation_is_due else math.inf

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self._progress.stop()
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        """The checkpoint first: a folder then never holds a model that resuming would not know."""
        state, best = self._progress.state, self._progress.best
        self._saved_at = state.seconds
        trainer.save_checkpoint(self._folder.checkpoint, weights_only=False)
        if trainer.is_global_zero:
            self._folder.write_skipped(self._module.task.data, self._progress.state.skipped)
            if best and best is not self._saved_best:
                self._folder.write_best(best)
        self._saved_best = best
        self._has_saved_a_model |= state.latest is not None
