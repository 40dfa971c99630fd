"""The loss fits the rest of torch."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils.checkpoint import checkpoint

import crnn
from tests.model.ctc.batches import loss_and_gradient, random_batch

SCORES, *REST = random_batch([8, 6], [3, 2], 5)


@pytest.mark.parametrize(
    ("reduction", "dtype", "targets"),
    [("mean", torch.float32, REST[0]), ("none", torch.bfloat16, torch.ones(2, 4).long())],
)
def test_opcheck(real_device, reduction, dtype, targets):
    from crnn.model.ctc.op import backward_op, forward_op

    scores = SCORES.to(real_device, dtype, copy=True).requires_grad_()
    arguments = (scores, targets, *REST[1:], 0, reduction)
    results = torch.library.opcheck(torch.ops.crnn.ctc_loss.default, arguments)
    loss, saved = forward_op(*arguments)
    arguments = (scores.detach(), saved, torch.ones_like(loss), 0, reduction)
    results_back = torch.library.opcheck(backward_op, arguments)
    assert {*results.values(), *results_back.values()} == {"SUCCESS"}


@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_gradcheck(real_device, reduction):
    scores = SCORES.to(real_device, torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: crnn.ctc_loss(x, *REST, 0, reduction), scores)


def test_a_second_derivative_is_refused():
    scores = SCORES.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(crnn.ctc_loss(scores, *REST), scores, create_graph=True)
    with pytest.raises(RuntimeError, match="ctc_loss_backward"):
        (gradient.square().sum() + scores.sum()).backward()


def test_compile_makes_one_graph_for_any_shape(real_device):
    backend = "inductor" if real_device == "cuda" else "aot_eager"
    compiled = torch.compile(crnn.ctc_loss, fullgraph=True, dynamic=True, backend=backend)
    scores, labels, frames, lengths = random_batch([11, 9, 4], [4, 2, 1], 7)
    for batch in [
        (SCORES, *REST),
        (scores, labels, frames, lengths),
        (scores, labels, (11, 9, 4), (4, 2, 1)),
    ]:
        actual = loss_and_gradient(real_device, *batch, reduction="mean", loss=compiled)
        expected = loss_and_gradient(real_device, *batch, reduction="mean")
        torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_autocast_gives_a_float32_loss(real_device):
    layer = torch.nn.Linear(5, 5, device=real_device)
    with torch.autocast(real_device, torch.bfloat16):
        scores = layer(SCORES.to(real_device))
        loss = crnn.ctc_loss(scores, *REST)
    loss.backward()
    assert scores.dtype == torch.bfloat16
    torch.testing.assert_close(loss, crnn.ctc_loss(scores.float(), *REST))
    assert layer.weight.grad.any()


def test_deterministic_mode(device):
    """This mode also fills fresh memory with rubbish, which a kernel must never read."""
    expected = loss_and_gradient(device, SCORES, *REST)
    torch.use_deterministic_algorithms(True)
    try:
        actual = loss_and_gradient(device, SCORES, *REST)
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_checkpointing_and_inference_mode(real_device):
    def recomputed(*batch, **options):
        return checkpoint(crnn.ctc_loss, *batch, use_reentrant=False, **options)

    expected = loss_and_gradient(real_device, SCORES, *REST)
    actual = loss_and_gradient(real_device, SCORES, *REST, loss=recomputed)
    torch.testing.assert_close(actual, expected)
    with torch.inference_mode():
        loss = crnn.ctc_loss(SCORES.to(real_device), *REST, reduction="none")
    torch.testing.assert_close(loss.cpu(), expected[0])


def test_tensors_without_data_reach_no_kernel():
    assert crnn.ctc_loss(SCORES.to("meta"), *REST, reduction="none").shape == (2,)
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert crnn.ctc_loss(torch.empty(8, 2, 5), *REST).shape == ()
