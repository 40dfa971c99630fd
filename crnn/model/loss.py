"""The two loss backends behind one signature."""

from typing import Literal

from torch import Tensor
from torch.nn import functional as F

from crnn.model.ctc import ctc_loss


def summed_cost(
    backend: Literal["warpctc", "torch"],
    scores: Tensor,
    labels: Tensor,
    frames: Tensor,
    label_lengths: Tensor,
) -> Tensor:
    """The batch's total CTC cost. Labels and lengths are on the host, whatever the device."""
    if backend == "warpctc":
        return ctc_loss(scores, labels, frames, label_lengths, reduction="sum")
    log_probs = scores.float().log_softmax(-1)
    return F.ctc_loss(log_probs, labels.to(scores.device), frames, label_lengths, reduction="sum")
