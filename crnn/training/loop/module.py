"""The Lightning module: a training step, a validation, and the state that a checkpoint holds."""

import time
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from crnn.model.checkpoint import weights_of
from crnn.training.checkpoint import checkpoint_entries
from crnn.training.loop.anchor import Anchor
from crnn.training.loop.optimizer import make_optimizer, set_rate
from crnn.training.loop.progress import Progress
from crnn.training.loop.ranks import Ranks
from crnn.training.loop.schedule import decay_per_step, rate_factor
from crnn.training.loop.shards import Shards
from crnn.training.loop.stream import Step, Stream
from crnn.training.task import Diverged, Learner, Machine, Model, Task
from crnn.weights import Weights


class Module(LightningModule):
    """Lightning sees one endless epoch. `Pacer` counts the real ones and calls for validation."""

    def __init__(self, task: Task, learner: Learner, machine: Machine, progress: Progress) -> None:
        super().__init__()
        self.task, self.learner, self.machine, self.progress = task, learner, machine, progress
        self.settings = learner.settings
        self.network = learner.network
        self._anchor = Anchor(self.network, self.settings.optimizer)
        self.ranks = Ranks(machine.rank, machine.ranks)
        self.shards = Shards(self.network, machine.shards)
        start = progress.deal(machine.ranks, learner.pools.per_epoch)[machine.rank]
        self.stream = Stream(learner.pools, task.data.epoch_size, machine.workers, start)

    def close(self) -> None:
        self.stream.close()
        self.shards.close()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return make_optimizer(self.learner, self.shards.map, self.machine.dtype == torch.float16)

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        """Lightning's own refuses a fused optimiser, even where no loss is scaled."""
        if gradient_clip_val and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        elif gradient_clip_val:
            nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def train_dataloader(self) -> Stream:
        return self.stream

    def val_dataloader(self) -> list[int]:
        """One step, which takes this rank's whole share."""
        return [0]

    def transfer_batch_to_device(self, batch: Any, device: torch.device, index: int) -> Any:
        """The task's cost moves what it needs there."""
        return batch

    def on_train_start(self) -> None:
        # Not earlier, since Lightning's launcher sets a number of its own.
        torch.set_num_threads(self.machine.threads // self.machine.shards)
        self._set_rate()

    def on_train_batch_start(self, step: Step, index: int) -> None:
        # Seeded by step, so that a resumed run draws what an unbroken one would.
        entropy = [self.settings.seed, self.progress.state.step, self.ranks.rank]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        self._set_rate()

    def _set_rate(self) -> None:
        state, schedule = self.progress.state, self.settings.optimizer
        rate = float(schedule.lr)
        decay = decay_per_step(state.step, state.spent, schedule)
        factor = rate_factor(state.step, state.spent, schedule)
        set_rate(self.trainer.optimizers[0], rate * factor, decay / rate)

    def optimizer_step(self, epoch: int, index: int, optimizer: Any, *closure: Any) -> None:
        super().optimizer_step(epoch, index, optimizer, *closure)
        self._anchor.pull(optimizer.param_groups[0]["lr"])

    def training_step(self, step: Step, index: int) -> Tensor:
        return self.shards.cost(self.learner.cost, step.batch) / step.batch.units

    def _finite_weights(self) -> Weights:
        """Everything that is validated or saved comes through here."""
        weights = weights_of(self.network)
        if not all(np.isfinite(value).all() for value in weights.values()):
            raise Diverged(f"the weights are not finite at step {self.progress.state.step}")
        return weights

    def validation_step(self, *_: Any) -> None:
        began, task, ranks = time.monotonic(), self.task, self.ranks
        # Each rank has batch-norm statistics of its own, and the first rank's are the ones saved.
        model = Model(task.spec, self._anchor.blended(ranks.from_first(self._finite_weights())))
        size = task.data.validation_size
        part = slice(size * ranks.rank // ranks.count, size * (ranks.rank + 1) // ranks.count)
        with torch.autocast(self.device.type, enabled=False):
            own = task.validate(model, part, str(self.device), self.machine.threads)
        assessment = task.assess(model, [result for each in ranks.gather(own) for result in each])
        self.progress.validated(assessment, max(ranks.gather(time.monotonic() - began)))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._finite_weights()
        found = self.ranks.gather(self.stream.skipped)
        self.progress.skip(row for own in found for row in own.values())
        checkpoint.update(checkpoint_entries(self.task.spec, self.progress))
        checkpoint["anchor"] = self._anchor.tensors

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._anchor.tensors = checkpoint.get("anchor", {})
