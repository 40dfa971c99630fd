"""What only a GPU can show. The other files run on it too, as their `gpu` cases."""

import pytest
import torch

import crnn
from tests.model.ctc.batches import loss_and_gradient, random_batch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

SCORES, *REST = random_batch([150, 120] * 16, [40, 31] * 16, 28)


@pytest.fixture
def scores():
    """On the GPU, after the first use, which compiles and waits."""
    loss_and_gradient("cuda", SCORES, *REST)
    return SCORES.cuda().requires_grad_()


def step(scores):
    loss = crnn.ctc_loss(scores, *REST, reduction="sum")
    return loss.detach(), *torch.autograd.grad(loss, scores)


def assert_equals_cpu(result, scores):
    expected = step(scores.detach().cpu().requires_grad_())
    torch.testing.assert_close(result, expected, check_device=False)


@pytest.mark.parametrize(
    "shape", [([10_001, 6000], [5000, 640], 50), ([80] * 64, [20] * 64, 6625)], ids=["long", "wide"]
)
def test_large_batches_equal_the_cpu(shape):
    batch = random_batch(*shape)
    torch.testing.assert_close(loss_and_gradient("cuda", *batch), loss_and_gradient("cpu", *batch))


def test_a_step_never_waits_for_the_device(scores):
    step(scores)
    torch.cuda.synchronize()
    torch.cuda._sleep(2 * 10**9)  # clock cycles: about a second
    asleep = torch.cuda.Event()
    asleep.record()
    step(scores)
    assert not asleep.query()


def test_the_kernels_follow_the_current_stream(scores):
    late = torch.zeros_like(scores)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        result = step(late.copy_(scores.detach()).requires_grad_())
    torch.cuda.synchronize()
    assert_equals_cpu(result, scores)


def test_a_captured_graph_replays_on_new_scores(scores):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step(scores)
    for _ in range(2):
        scores.detach().normal_()
        loss_and_gradient("cuda", *random_batch([9], [3], 5))
        graph.replay()
        assert_equals_cpu(result, scores)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="one GPU")
def test_scores_on_a_device_that_is_not_current():
    assert_equals_cpu(step(SCORES.to("cuda:1").requires_grad_()), SCORES)
    assert torch.cuda.current_device() == 0
