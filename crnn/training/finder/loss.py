"""How far the finder's maps are from their targets."""

from torch import Tensor
from torch.nn import functional as F

from crnn.pages.maps import ABOVE, BAND, BELOW, SIDEWAYS, UPSIDE_DOWN
from crnn.training.finder.crops import WEIGHT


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
