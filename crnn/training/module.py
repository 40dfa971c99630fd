"""The Lightning module: a training step, a validation, and the state that a checkpoint holds."""

import math
import time
from typing import Any

import msgspec
import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from crnn.decoding.calibration import fit_calibration
from crnn.decoding.options import make_decoder
from crnn.errors import CrnnError
from crnn.evaluation.counts import ErrorCounts
from crnn.model.loss import summed_cost
from crnn.model.network import Network
from crnn.training.augment import augment
from crnn.training.config import Config
from crnn.training.hardware import Cores
from crnn.training.material import Material
from crnn.training.optimizer import make_optimizer
from crnn.training.pools import Batch
from crnn.training.progress import Progress, Score, decay_per_step, rate_factor
from crnn.training.ranks import Ranks
from crnn.training.shards import Shards
from crnn.training.stream import Stream, Turn
from crnn.training.validation import Reading, Validator
from crnn.weights import Weights

VALIDATION_BATCH = 1024
SAMPLED_LINES = 48


class Module(LightningModule):
    """Lightning sees one endless epoch. `Pacer` counts the real ones and calls for validation."""

    def __init__(
        self,
        config: Config,
        material: Material,
        stream: Stream,
        progress: Progress,
        ranks: Ranks,
        cores: Cores,
    ) -> None:
        super().__init__()
        self.config = config
        self.spec = material.spec
        self.references = material.validation
        self.stream = stream
        self.progress = progress
        self.ranks = ranks
        self.network = Network(self.spec, config.model.dropout)
        self.cores = cores
        self.shards = Shards(self.network, cores.shards)
        self.decoder = make_decoder(self.spec, config.decoder, threads=1)
        self.best_weights: Weights = {}
        self.readings: list[Reading] = []
        """Of the latest validation, from all ranks, in the order of `references`."""

    def sampled_cer(self) -> float:
        """Of the present weights, on a few validation lines. It is the same on every rank."""
        few = self.references[:: math.ceil(len(self.references) / SAMPLED_LINES)]
        validator = Validator(self.spec, self.network.weights(), self.decoder, torch.device("cpu"))
        return sum((reading.counts for reading in validator.read(few, 1)), ErrorCounts()).cer

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return make_optimizer(self.network, self.config.optimizer, self.shards.map)

    def train_dataloader(self) -> Stream:
        return self.stream

    def val_dataloader(self) -> DataLoader[slice]:
        """Each line goes to one rank, and every rank has as many batches, empty if need be."""
        rank, ranks, lines = self.ranks.rank, self.ranks.count, len(self.references)
        parts = math.ceil(lines / ranks / VALIDATION_BATCH) * ranks
        edges = [lines * part // parts for part in range(parts + 1)]
        share = range(rank * parts // ranks, (rank + 1) * parts // ranks)
        slices: Any = [slice(edges[part], edges[part + 1]) for part in share]
        return DataLoader(slices, batch_size=None)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, index: int) -> Any:
        """`training_step` moves the images. Labels and lengths stay on the host."""
        return batch

    def on_train_batch_start(self, turn: Turn, index: int) -> None:
        # Seeded by step, so that a resumed run draws what an unbroken one would.
        entropy = np.random.SeedSequence([self.config.seed, self.progress.step, self.ranks.rank])
        seed = int(entropy.generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        factor = rate_factor(self.progress, self.config.optimizer)
        decay = decay_per_step(self.progress, self.config.optimizer)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = group["peak_lr"] * factor
            group["weight_decay"] = decay / group["peak_lr"] if group["decays"] else 0.0

    def training_step(self, turn: Turn, index: int) -> Tensor:
        return self.shards.cost(self._cost, turn.batch) / len(turn.batch.labels)

    def _cost(self, network: Network, batch: Batch, random: torch.Generator | None) -> Tensor:
        images = torch.from_numpy(batch.images)
        if self.device.type == "cuda":
            images = images.pin_memory()
        with torch.autocast(self.device.type, enabled=False):
            images = images.to(self.device, non_blocking=True)
            images, widths = augment(images, batch.widths, self.config.augment, random)
        targets = batch.labels, self.spec.frames(widths), batch.label_lengths
        scores = network(images, None, random)
        return summed_cost(self.config.loss.backend, scores, *map(torch.from_numpy, targets))

    def finite_weights(self) -> Weights:
        """Everything that is validated or saved comes through here."""
        weights = self.network.weights()
        if not all(np.isfinite(value).all() for value in weights.values()):
            raise CrnnError(
                f"training diverged by step {self.progress.step}: the loss is not finite. Nothing "
                "was saved since; lower optimizer.lr, or try trainer.precision=32-true"
            )
        return weights

    def on_validation_start(self) -> None:
        self._validation_began = time.monotonic()
        # Each rank has batch-norm statistics of its own, and the first rank's are the ones saved.
        self._weights = self.ranks.from_first(self.finite_weights())
        self._validator = Validator(self.spec, self._weights, self.decoder, self.device)
        self.readings = []

    def validation_step(self, part: slice, index: int) -> None:
        self.readings += self._validator.read(self.references[part], self.cores.threads)

    def on_validation_epoch_end(self) -> None:
        self.readings = [reading for own in self.ranks.gather(self.readings) for reading in own]
        progress, readings = self.progress, self.readings
        counts = sum((reading.counts for reading in readings), ErrorCounts())
        blank_share = sum(r.blank_frames for r in readings) / sum(r.frames for r in readings)
        progress.latest = Score(progress.step, counts, blank_share)
        best_cer = progress.best.counts.cer if progress.best else math.inf
        progress.stale_validations = 0 if counts.cer < best_cer else progress.stale_validations + 1
        if counts.cer <= best_cer:
            transcripts, labels = [r.transcript for r in readings], [r.label for r in readings]
            calibration = fit_calibration(transcripts, labels)
            progress.best = Score(progress.step, counts, blank_share, calibration)
            self.best_weights = self._weights
        seconds = time.monotonic() - self._validation_began
        progress.validation_seconds = max(self.ranks.gather(seconds))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Only tensors and plain values, so that it loads with `weights_only=True`."""
        self.finite_weights()
        found = [row for own in self.ranks.gather(self.stream.skipped) for row in own.values()]
        self.progress.skipped = list(dict.fromkeys(self.progress.skipped + found))
        checkpoint.update(self.spec.to_metadata())
        checkpoint["progress"] = msgspec.to_builtins(self.progress)
        checkpoint["best_weights"] = {k: torch.tensor(v) for k, v in self.best_weights.items()}
