"""Watches the loss, and hands the run's figures to its reports and to the user's own."""

import math
import time
from collections.abc import Sequence
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor

from crnn.training.loop.module import Module
from crnn.training.report import Report
from crnn.training.task import Diverged

HOPELESS_LOSS = 1000.0
"""A mean loss above this, and ten times that of the first step, will not come down again."""


class Monitor(Callback):
    def __init__(self, module: Module, reports: Sequence[Report]) -> None:
        self._module, self._progress, self._reports = module, module.progress, reports
        self._losses: list[Tensor] = []
        self._first_loss: Tensor | None = None
        self._in_transit: tuple[int, Tensor, torch.Event] | None = None

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        state = self._progress.state
        self._mark = time.monotonic(), state.samples
        if not state.step and state.initial_error is not None:
            self._publish(trainer, 0, {f"val/{self._module.task.ERROR}": state.initial_error})

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, *__: Any) -> None:
        loss = outputs["loss"] * trainer.accumulate_grad_batches
        self._losses.append(loss)
        state, rate = self._progress.state, trainer.optimizers[0].param_groups[0]["lr"]
        trainer.callback_metrics.update({"train/loss": loss, "train/learning_rate": _tensor(rate)})
        interval = trainer.log_every_n_steps  # type: ignore[attr-defined]
        if state.step % interval == 0 or trainer.should_stop:
            (then, samples), now = self._mark, time.monotonic()
            self._mark = now, state.samples
            speed = (state.samples - samples) / max(now - then, 1e-6)
            figures = {"learning_rate": rate, "epoch": state.epochs}
            figures[f"{self._module.task.SAMPLES}_per_second"] = speed
            self._publish(trainer, state.step, {f"train/{k}": v for k, v in figures.items()})
            self._send_loss(trainer)
        for report in self._reports:
            report.stepped()

    def _mean_loss(self) -> Tensor:
        """With the first step's beside it. Under float16, a single step may overflow."""
        losses = torch.stack(self._losses)
        mean = losses.mean()
        if self._module.machine.dtype == torch.float16:
            mean = losses.where(losses.isfinite(), math.nan).nanmean()
        if self._first_loss is None:
            self._first_loss = losses[0]
        return torch.stack([mean, self._first_loss])

    def _send_loss(self, trainer: Trainer) -> None:
        self._receive_loss(trainer)
        step, mean, self._losses = self._progress.state.step, self._mean_loss(), []
        if mean.is_cuda:  # Read one interval later, when the copy is long done.
            copy, arrived = mean.to("cpu", non_blocking=True), torch.Event(mean.device)
            arrived.record()
            self._in_transit = step, copy, arrived
        else:
            self._publish(trainer, step, {"train/loss": _checked(mean, step)})

    def _receive_loss(self, trainer: Trainer) -> None:
        if self._in_transit:
            (step, mean, arrived), self._in_transit = self._in_transit, None
            arrived.synchronize()
            self._publish(trainer, step, {"train/loss": _checked(mean, step)})

    def _catch_up(self, trainer: Trainer) -> None:
        """A diverged run is neither validated nor saved, and curves reach as far as a save."""
        self._receive_loss(trainer)
        if self._losses:
            _checked(self._mean_loss(), self._progress.state.step)

    def on_validation_start(self, trainer: Trainer, *_: Any) -> None:
        self._catch_up(trainer)

    def on_save_checkpoint(self, trainer: Trainer, *_: Any) -> None:
        self._catch_up(trainer)

    def on_validation_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if assessment := self._progress.latest:
            figures = {f"val/{name}": value for name, value in assessment.metrics.items()}
            trainer.callback_metrics.update({k: _tensor(v) for k, v in figures.items()})
            self._publish(trainer, self._progress.state.step, figures)
            for report in self._reports:
                report.validated(assessment)

    def _publish(self, trainer: Trainer, step: int, figures: dict[str, float]) -> None:
        for report in self._reports:
            report.figures(step, figures)
        for logger in trainer.loggers:
            logger.log_metrics(figures, step)
            logger.save()


def _tensor(value: float) -> Tensor:
    return torch.tensor(value, dtype=torch.float64)


def _checked(mean_and_first: Tensor, step: int) -> float:
    mean, first = mean_and_first.tolist()
    if not (math.isfinite(mean) and mean <= max(HOPELESS_LOSS, 10 * first)):
        raise Diverged(f"the loss is {mean:.3g} at step {step}")
    return float(mean)
