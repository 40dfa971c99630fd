"""The recognizer's network and its cost, on one machine."""

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from crnn.errors import CrnnError, tell
from crnn.model.ctc.devices import has_kernels, kernels_for
from crnn.model.devices import to_device
from crnn.model.loss import summed_cost
from crnn.model.network import Network
from crnn.training.data.augment import distort, draw_mesh
from crnn.training.data.batches import BatchSize, LineBatch
from crnn.training.loop.graphs import GraphedNetwork
from crnn.training.recognizer.settings import LossSettings, RecognizerSettings
from crnn.training.task import Machine


class LineCost:
    def __init__(
        self, settings: RecognizerSettings, machine: Machine, network: Network, size: BatchSize
    ) -> None:
        self._settings, self._device, self._size = settings, machine.device, size
        self._graphed = GraphedNetwork(network, self._scores) if machine.uses_graphs else None

    def __call__(
        self, network: Network, batch: LineBatch, random: torch.Generator | None
    ) -> Tensor:
        images, widths, lines = batch.images, batch.widths, batch.samples
        if self._size.has_few_shapes and lines < (full := self._size.lines(images.shape[-1])):
            # Repeats hardly change the batch-norm statistics, and are left out of the cost.
            rows = np.arange(full) % lines
            images, widths = images[rows], widths[rows]
        with torch.autocast(self._device.type, enabled=False):
            mesh, widths = draw_mesh(images.shape, widths, self._settings.augment, random)
        inputs = to_device(images, self._device), to_device(mesh, self._device)
        scores = self._graphed(*inputs) if self._graphed else self._scores(network, *inputs, random)
        if len(images) > lines:
            scores = scores[:, :lines]
        targets = batch.labels, network.spec.frames(widths[:lines]), batch.label_lengths
        return summed_cost(self._settings.loss.backend, scores, *map(torch.from_numpy, targets))

    def _scores(
        self, network: Network, images: Tensor, mesh: Tensor, random: torch.Generator | None = None
    ) -> Tensor:
        with torch.autocast(self._device.type, enabled=False):
            images = distort(images, mesh, self._settings.augment, random)
        scores: Tensor = network(images, None, random)
        return scores


def with_working_loss(settings: RecognizerSettings, machine: Machine) -> RecognizerSettings:
    """A GPU's kernels are compiled and tried now, so that no run stops at its first step."""
    if settings.loss.backend == "warpctc" and has_kernels(machine.device):
        try:
            kernels_for(machine.device, machine.dtype)
        except CrnnError as error:
            tell(
                f"using torch's CTC loss, because ours cannot run on {machine.device}: "
                f"{error.__cause__ or error}. See `crnn doctor`"
            )
            return replace(settings, loss=LossSettings("torch"))
    return settings
