"""Batches for the loss tests, and the float64 answers to them."""

import torch
import torch.nn.functional as F

import crnn

TWO_FRAMES = [[[0.1, 0.6, 0.1, 0.1, 0.1]], [[0.1, 0.1, 0.6, 0.1, 0.1]]]


def random_batch(frames, lengths, classes, blank=0, spread=1.0, seed=0):
    """Returns scores, joined labels, input lengths and target lengths."""
    random = torch.Generator().manual_seed(seed)
    scores = spread * torch.randn(max(*frames, 1), len(frames), classes, generator=random)
    labels = torch.randint(classes - 1, (sum(lengths),), generator=random)
    return scores, labels + (labels >= blank), torch.tensor(frames), torch.tensor(lengths)


def one_sample(rows, label):
    scores = torch.tensor(rows, dtype=torch.float32).view(len(rows), 1, -1)
    return scores, torch.tensor(label, dtype=torch.long), [len(rows)], [len(label)]


def loss_and_gradient(device, scores, *rest, reduction="none", loss=None, **options):
    scores = scores.detach().to(device).requires_grad_()
    value = (loss or crnn.ctc_loss)(scores, *rest, reduction=reduction, **options)
    # Unequal weights show a gradient that is scaled by another sample's.
    weights = 1 / torch.arange(1, value.numel() + 1, device=value.device).view_as(value)
    value.backward(weights.to(value.dtype))
    return value.detach().cpu(), scores.grad.cpu()


def torch_loss(scores, *rest, **options):
    return F.ctc_loss(scores.log_softmax(-1), *rest, **options)


def assert_equals_float64(device, scores, *rest, **options):
    options["zero_infinity"] = True
    loss, gradient = loss_and_gradient(device, scores, *rest, **options)
    exact = loss_and_gradient("cpu", scores.double(), *rest, loss=torch_loss, **options)
    close = 1e-10 if scores.dtype == torch.float64 else 1e-5
    rounding = torch.finfo(scores.dtype).eps / 2
    torch.testing.assert_close(loss.double(), exact[0], rtol=close / 10, atol=close)
    torch.testing.assert_close(gradient.double(), exact[1], rtol=rounding, atol=close)
    assert gradient.dtype == scores.dtype
    assert loss.dtype == torch.promote_types(scores.dtype, torch.float32)
