"""The recognizer's network and its cost, on one machine."""

from dataclasses import dataclass

import torch
from msgspec.structs import replace
from torch import Tensor

from crnn.errors import CrnnError, tell
from crnn.model.ctc.devices import has_kernels, kernels_for
from crnn.model.devices import to_device
from crnn.model.loss import summed_cost
from crnn.model.network import Network
from crnn.training.data.augment import augment
from crnn.training.data.batches import LineBatch
from crnn.training.recognizer.settings import LossSettings, RecognizerSettings
from crnn.training.task import Machine


@dataclass(frozen=True)
class LineCost:
    settings: RecognizerSettings
    device: torch.device

    def __call__(
        self, network: Network, batch: LineBatch, random: torch.Generator | None
    ) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            images = to_device(batch.images, self.device)
            images, widths = augment(images, batch.widths, self.settings.augment, random)
        targets = batch.labels, network.spec.frames(widths), batch.label_lengths
        scores = network(images, None, random)
        return summed_cost(self.settings.loss.backend, scores, *map(torch.from_numpy, targets))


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
