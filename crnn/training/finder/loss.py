"""How far the finder's maps are from their targets."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from crnn.model.devices import to_device
from crnn.model.finder import FinderNetwork
from crnn.pages.maps import ABOVE, BAND, BELOW, SIDEWAYS, UPSIDE_DOWN
from crnn.training.finder.crops import WEIGHT
from crnn.training.finder.pools import CropBatch


@dataclass(frozen=True)
class CropCost:
    device: torch.device

    def __call__(self, network: FinderNetwork, batch: CropBatch, _: object) -> Tensor:
        images, targets = (to_device(array, self.device) for array in batch)
        return summed_cost(network(images), targets)


def summed_cost(maps: Tensor, targets: Tensor) -> Tensor:
    """The mean over each crop's cells, summed over the crops."""
    maps = maps.float()
    binary = [BAND, UPSIDE_DOWN, SIDEWAYS]
    band, hanging, sideways = F.binary_cross_entropy_with_logits(
        maps[:, binary], targets[:, binary], reduction="none"
    ).unbind(1)
    above, below = (
        F.smooth_l1_loss(maps[:, at], targets[:, at], reduction="none", beta=0.1)
        for at in (ABOVE, BELOW)
    )
    on_bands = targets[:, BAND] * (1.5 * above + 0.5 * below + 0.4 * hanging)
    return (targets[:, WEIGHT] * band + 0.3 * sideways + on_bands).mean((1, 2)).sum()
