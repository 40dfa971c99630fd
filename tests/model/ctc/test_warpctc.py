"""The contract of warp-ctc's binding."""

import math

import pytest
import torch
from torch.autograd import Variable
from warpctc_pytorch import CTCLoss, cpu_ctc, gpu_ctc

from tests.model.ctc.batches import TWO_FRAMES, loss_and_gradient, random_batch, torch_loss

SCORES, LABELS, FRAMES, LENGTHS = random_batch([12, 8], [4, 0], 6, blank=5)


def exact():
    scores = SCORES.double().requires_grad_()
    costs = torch_loss(scores, LABELS, FRAMES, LENGTHS, blank=5, reduction="none")
    costs.sum().backward()
    return costs.detach().float(), scores.grad.float()


def test_an_old_training_script_runs_unchanged(real_device):
    criterion = CTCLoss().to(real_device)
    text, length = Variable(torch.IntTensor(1)), Variable(torch.IntTensor(1))
    for label, expected in [([], 3.4628584), ([1, 2], 2.4628584)]:
        text.resize_(len(label)).copy_(torch.IntTensor(label))
        length.resize_(1).copy_(torch.IntTensor([len(label)]))
        probs = Variable(torch.FloatTensor(TWO_FRAMES).to(real_device), requires_grad=True)
        cost = criterion(probs, text, Variable(torch.IntTensor([2])), length)
        cost /= 2
        cost.backward()
        assert (cost.shape, cost.dtype, cost.device.type) == ((1,), torch.float32, "cpu")
        assert cost.data[0].item() == pytest.approx(expected / 2)
        assert probs.grad.any()


@pytest.mark.parametrize(
    ("size_average", "length_average", "divisor"),
    [(False, False, 1), (True, False, 2), (False, True, 20), (True, True, 20)],
)
def test_averages(real_device, size_average, length_average, divisor):
    scores = SCORES.to(real_device, copy=True).requires_grad_()
    cost = CTCLoss(5, size_average, length_average)(scores, LABELS, FRAMES, LENGTHS)
    cost.backward()
    costs, gradient = exact()
    torch.testing.assert_close(cost, costs.sum(0, keepdim=True) / divisor)
    torch.testing.assert_close(scores.grad.cpu(), gradient / divisor)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_unreduced_costs_ignore_the_averages(dtype):
    costs = CTCLoss(5, True, True, reduce=False)(SCORES.to(dtype), LABELS, FRAMES, LENGTHS)
    torch.testing.assert_close(costs, exact()[0][:, None])


def test_a_label_too_long_costs_zero_and_a_masked_one_infinity(real_device):
    def loss(*batch, reduction):
        return CTCLoss(reduce=False)(*batch)

    scores = torch.tensor(TWO_FRAMES).repeat(1, 3, 1)
    scores[:, 2, 2] = -1e30
    rest = torch.IntTensor([1, 2, 1, 1, 1, 2]), torch.IntTensor([2] * 3), torch.IntTensor([2] * 3)
    with pytest.warns(RuntimeWarning, match=r"samples \[1\].*too few frames"):
        costs, gradient = loss_and_gradient(real_device, scores, *rest, loss=loss)
    assert costs.flatten().tolist() == pytest.approx([2.4628584, 0, math.inf])
    assert gradient[:, 0].all()
    assert not gradient[:, 1:].any()


@torch.no_grad()
def test_the_functions_fill_their_buffers(real_device):
    function = gpu_ctc if real_device == "cuda" else cpu_ctc
    scores = SCORES.to(real_device)
    grads, costs = torch.ones_like(scores), torch.ones(2)
    assert function(scores, grads, LABELS.int(), LENGTHS.int(), FRAMES.int(), 2, costs, 5) == 1
    with torch.enable_grad():
        torch.testing.assert_close((costs, grads.cpu()), exact())
    with pytest.raises(ValueError, match="minibatch_size=3"):
        function(scores, grads, LABELS, LENGTHS, FRAMES, 3, costs, 5)


def test_padded_labels_are_refused():
    with pytest.raises(ValueError, match="joined in one dimension"):
        CTCLoss()(SCORES, torch.ones(2, 4).int(), FRAMES, LENGTHS)
