"""The interface of warp-ctc's PyTorch binding, on `crnn.ctc_loss`.

Scores are raw, [T, N, C]. Labels are joined in one dimension.
"""

import warnings

import torch
from torch import Tensor

import crnn

__all__ = ["CTCLoss", "cpu_ctc", "gpu_ctc"]


class CTCLoss(torch.nn.Module):
    """The summed cost of a batch: float32, of shape (1,), on the CPU.

    `size_average` divides it by the samples. `length_average` divides it by the frames instead.
    `reduce=False` gives each sample's cost, as (N, 1), and ignores both.
    """

    def __init__(
        self,
        blank: int = 0,
        size_average: bool = False,
        length_average: bool = False,
        reduce: bool = True,
    ) -> None:
        super().__init__()
        self.blank = blank
        self.size_average = size_average
        self.length_average = length_average
        self.reduce = reduce

    def forward(self, acts: Tensor, labels: Tensor, act_lens: Tensor, label_lens: Tensor) -> Tensor:
        costs = _costs(acts, labels, act_lens, label_lens, self.blank)
        if not self.reduce:
            return costs.unsqueeze(1)
        total = costs.sum(0, keepdim=True)
        if self.length_average:
            return total / max(int(act_lens.sum()), 1)
        return total / len(costs) if self.size_average else total


def cpu_ctc(
    probs: Tensor,
    grads: Tensor,
    labels: Tensor,
    label_sizes: Tensor,
    sizes: Tensor,
    minibatch_size: int,
    costs: Tensor,
    blank: int = 0,
) -> int:
    """Fill `grads` and `costs`, and return 1. The kernel runs wherever `probs` is."""
    if grads.shape != probs.shape or not minibatch_size == costs.numel() == sizes.numel():
        raise ValueError(
            f"scores of shape {list(probs.shape)} with {sizes.numel()} sizes do not match grads of "
            f"shape {list(grads.shape)}, {costs.numel()} costs and minibatch_size={minibatch_size}"
        )
    with torch.enable_grad():
        scores = probs.detach().requires_grad_()
        sample_costs = _costs(scores, labels, sizes, label_sizes, blank)
        (gradient,) = torch.autograd.grad(sample_costs.sum(), scores)
    with torch.no_grad():
        grads.copy_(gradient)
        costs.copy_(sample_costs.view_as(costs))
    return 1


gpu_ctc = cpu_ctc


def _costs(scores: Tensor, labels: Tensor, frames: Tensor, lengths: Tensor, blank: int) -> Tensor:
    if scores.dim() != 3 or labels.dim() != 1:
        raise ValueError(
            "expected scores [T, N, C] and all labels joined in one dimension, "
            f"not {list(scores.shape)} and {list(labels.shape)}"
        )
    costs = crnn.ctc_loss(scores, labels, frames, lengths, blank, "none").cpu().float()
    infinite = costs.isinf()
    if not infinite.any():
        return costs
    # warp-ctc gives 0 for a label that is too long, but inf for one that the scores rule out.
    too_long = infinite & (_frames_needed(labels, lengths) > frames.flatten().cpu())
    if too_long.any():
        warnings.warn(
            f"samples {too_long.nonzero().flatten().tolist()} of this batch have too few frames "
            "for their labels, so they cost 0 and teach nothing; widen their images",
            RuntimeWarning,
            stacklevel=2,
        )
    return costs.masked_fill(too_long, 0)


def _frames_needed(labels: Tensor, lengths: Tensor) -> Tensor:
    """A frame for each label, and one for a blank between equal neighbours."""
    each = torch.split(labels.cpu(), lengths.flatten().tolist())
    return torch.stack([len(label) + (label[1:] == label[:-1]).sum() for label in each])
