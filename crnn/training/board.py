"""What TensorBoard shows."""

import time
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from torchvision.transforms.functional import pil_to_tensor

from crnn.data.contact_sheet import Tile, contact_sheet
from crnn.training.module import Module

SHOWN_LINES = 6


class Board(Callback):
    """For the first rank only."""

    def __init__(self, module: Module, folder: Path) -> None:
        self._module, self._folder, self._progress = module, folder, module.progress
        self._losses: list[Tensor] = []
        self._in_transit: tuple[int, Tensor, torch.Event] | None = None
        self.loss: float | None = None
        """The latest mean that has reached the host."""

    def on_train_start(self, *_: Any) -> None:
        # Purging hides the steps that a crashed run took after its last save.
        purge = self._progress.step + 1
        self._writer: Any = SummaryWriter(self._folder, purge_step=purge, flush_secs=5)
        self._mark = time.monotonic(), self._progress.lines

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, *__: Any) -> None:
        self._losses.append(outputs["loss"] * trainer.accumulate_grad_batches)
        progress = self._progress
        interval = trainer.log_every_n_steps  # type: ignore[attr-defined]
        if progress.step % interval and not trainer.should_stop:
            return
        (then, lines), now = self._mark, time.monotonic()
        self._mark = now, progress.lines
        self._write(
            "train",
            learning_rate=trainer.optimizers[0].param_groups[0]["lr"],
            lines_per_second=(progress.lines - lines) / max(now - then, 1e-6),
            epoch=progress.epochs,
        )
        mean, self._losses = torch.stack(self._losses).mean(), []
        self._receive_loss()
        if mean.is_cuda:  # Read one interval later, when the copy is long done.
            copy, arrived = mean.to("cpu", non_blocking=True), torch.Event(mean.device)
            arrived.record()
            self._in_transit = progress.step, copy, arrived
        else:
            self._write_loss(progress.step, mean)

    def _receive_loss(self) -> None:
        if self._in_transit:
            (step, loss, arrived), self._in_transit = self._in_transit, None
            arrived.synchronize()
            self._write_loss(step, loss)

    def _write_loss(self, step: int, loss: Tensor) -> None:
        self.loss = float(loss)
        self._writer.add_scalar("train/loss", self.loss, step)

    def on_validation_end(self, *_: Any) -> None:
        score, readings = self._progress.latest, self._module.readings
        if score is None:
            return
        counts = score.counts
        self._write(
            "val",
            cer=counts.cer,
            wer=counts.wer,
            line_accuracy=counts.line_accuracy,
            blank_share=score.blank_share,
        )
        indices = range(len(readings))
        worst = sorted(indices, key=lambda index: -readings[index].counts.symbol_edits)
        self._draw("val/samples", indices[:: max(len(indices) // SHOWN_LINES, 1)])
        self._draw("val/worst", worst)

    def _draw(self, tag: str, indices: range | list[int]) -> None:
        tiles = []
        for index in indices[:SHOWN_LINES]:
            reference, reading = self._module.references[index], self._module.readings[index]
            pixels = reference.line.pixels
            tiles.append(Tile(reference.text, [pixels], reading.transcript.text))
        sheet = pil_to_tensor(contact_sheet(tiles, least_width=0))
        self._writer.add_image(tag, sheet, self._progress.step)

    def _write(self, group: str, **values: float) -> None:
        for name, value in values.items():
            self._writer.add_scalar(f"{group}/{name}", value, self._progress.step)

    def on_save_checkpoint(self, *_: Any) -> None:
        """The curve on the disk reaches at least as far as the checkpoint."""
        self._receive_loss()
        self._writer.flush()

    def close(self) -> None:
        if hasattr(self, "_writer"):
            self._writer.close()
