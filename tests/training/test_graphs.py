"""Replayed steps against those that are launched one operation at a time."""

import copy

import pytest
import torch

from crnn.model.network import Network
from crnn.training.loop.graphs import GraphedNetwork
from crnn.training.loop.optimizer import Muon, set_rate
from tests.models import random_model
from tests.training.runs import summary, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture
def twins(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    torch.manual_seed(0)
    network = Network(random_model()[0], dropout=0.2)
    return network.cuda(), copy.deepcopy(network).cuda()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_gpu_graphs_give_the_same_scores_statistics_and_summed_gradients(twins, dtype):
    plain, recorded = twins
    calls = []
    graphed = GraphedNetwork(recorded, lambda network, x: calls.append(x) or network(x))
    for step, width in enumerate([64, 128, 64, 64, 128, 256, 64, 128]):
        images, scores = torch.rand(4, 1, 32, width, device="cuda") * 255, []
        for run in (plain, graphed):
            torch.cuda.manual_seed(step)
            with torch.autocast("cuda", dtype, dtype != torch.float32, cache_enabled=False):
                scores.append(run(images).float())
            scores[-1].square().mean().backward()
        torch.testing.assert_close(*scores)
        for ours, theirs in zip(recorded.parameters(), plain.parameters(), strict=True):
            torch.testing.assert_close(ours.grad, theirs.grad)
            if theirs.grad is not None:
                for parameter in (ours, theirs):
                    parameter.data.sub_(theirs.grad, alpha=0.01)
    torch.testing.assert_close(recorded.state_dict(), plain.state_dict())
    assert len(calls) == 5


def test_gpu_graphs_notice_a_layer_that_is_frozen_later(twins):
    network, _ = twins
    graphed = GraphedNetwork(network, lambda network, x: network(x))
    for step in range(6):
        network.zero_grad()
        network.head.requires_grad_(step < 3)
        graphed(torch.rand(4, 1, 32, 64, device="cuda")).sum().backward()
        assert (network.head.weight.grad is not None) == (step < 3)


def test_gpu_graphs_of_muon_follow_the_rate(twins):
    optimizers = [
        Muon(network, list(network.parameters()), lambda *work: list(map(*work)), uses_graphs)
        for network, uses_graphs in zip(twins, (False, True), strict=True)
    ]
    for step in range(5):
        for network, optimizer in zip(twins, optimizers, strict=True):
            torch.manual_seed(step)
            for parameter in network.parameters():
                parameter.grad = torch.randn_like(parameter)
            set_rate(optimizer, 0.02 / (step + 1), 0.1 * step)
            optimizer.step()
    torch.testing.assert_close(*(network.state_dict() for network in twins))


@pytest.mark.parametrize(
    "more",
    [
        [],
        ["cuda_graphs=false"],
        ["trainer.accumulate_grad_batches=2", "trainer.gradient_clip_val=5", "batch_lines=2"],
    ],
    ids=["replayed", "launched", "accumulated"],
)
def test_a_gpu_run_learns(settings, tmp_path, more):
    on_gpu = [each for each in settings if "accelerator" not in each]
    assert train("+experiment=lines", *on_gpu, *more, "epochs=80", f"out={tmp_path}") == 0
    assert summary(tmp_path)["cer"] < 0.1
