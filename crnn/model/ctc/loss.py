"""`crnn.ctc_loss`."""

import torch
from torch import Tensor

from crnn.model.ctc import devices, op
from crnn.model.ctc.passes import Lengths, Options, with_adjacent_classes


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """The CTC loss, with the arguments and defaults of `torch.nn.functional.ctc_loss`.

    `log_probs` is [T, N, C], or [T, C] for one sample. The softmax is built in, so raw scores give
    the same loss as their log-probabilities, and sooner. Keep the labels and lengths on the host,
    and the call never waits for a GPU.

    The loss is float64 for float64 scores and otherwise float32. A label that no path can spell
    costs inf, or 0 with `zero_infinity`, and has zero gradient. Labels or lengths out of range
    raise ValueError.
    """
    device, unbatched = log_probs.device, log_probs.dim() == 2
    scores = log_probs.unsqueeze(1) if unbatched else log_probs
    through_cpu = not devices.has_kernels(device)
    if through_cpu:
        scores = scores.cpu()
    for_gradient = scores.requires_grad and torch.is_grad_enabled()
    options = Options(blank, reduction, zero_infinity, for_gradient)
    loss = op.apply(with_adjacent_classes(scores), targets, input_lengths, target_lengths, options)
    if through_cpu:
        loss = loss.to(device)
    return loss.squeeze(0) if unbatched else loss
