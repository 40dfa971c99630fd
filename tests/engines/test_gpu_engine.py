"""What can be known of reading on a GPU without one: the CPU stands in for the card."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import crnn
from crnn.engines import factory
from crnn.engines import torch as torch_engines
from crnn.engines.batching import run_lines
from crnn.lines import Line
from crnn.model.network import Network
from tests.models import random_model
from tests.painted import paint


def test_a_gpu_gets_one_thread_and_few_shapes_and_reads_like_a_cpu(monkeypatch):
    spec, weights = random_model()
    calls, forward = [], Network.forward

    def watched(network, images, widths):
        calls.append((threading.get_ident(), images.shape))
        return forward(network, images, widths)

    monkeypatch.setattr(Network, "forward", watched)
    rng = np.random.default_rng(0)
    lines = [
        Line(rng.integers(256, size=(1, 32, width), dtype=np.uint8), (width, 32))
        for width in rng.integers(40, 500, 90)
    ]
    results = []
    for part in (lines[:37], lines[37:]):  # As two validations do.
        engine = torch_engines.gpu_engine(spec, weights, "cpu")
        with ThreadPoolExecutor(1) as pool:
            results += pool.submit(run_lines, engine, spec, part, 7).result()
    assert len(calls) > 12
    assert len({thread for thread, _ in calls}) == 1
    assert len({shape for _, shape in calls}) <= 3
    expected = run_lines(factory.make_engine(spec, weights).engine, spec, lines)
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours.log_probs, theirs.log_probs, atol=1e-3)


def test_a_host_program_keeps_its_precision_and_its_random_numbers(request):
    cudnn = torch.backends.cudnn
    before = cudnn.conv.fp32_precision
    request.addfinalizer(lambda: setattr(cudnn.conv, "fp32_precision", before))
    cudnn.conv.fp32_precision = "ieee"
    model, state = random_model(), torch.get_rng_state()
    torch_engines.gpu_engine(*model, "cpu")
    assert torch.equal(torch.get_rng_state(), state)
    with torch_engines._without_tf32():
        assert cudnn.rnn.fp32_precision == "ieee"
    assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == ("ieee", "tf32")


@pytest.mark.parametrize("usable", [True, False])
def test_a_gpu_is_started_only_for_a_long_job(painted, monkeypatch, capsys, usable):
    real, started = torch_engines.gpu_engine, []

    def stand_in(spec, weights, device):
        started.append(device)
        if not usable:
            raise RuntimeError("The NVIDIA driver on your system is too old")
        return real(spec, weights, "cpu")

    monkeypatch.setattr(factory, "has_gpu_driver", lambda: True)
    monkeypatch.setattr(factory, "has_gpu", lambda: started.append("driver") or True)
    monkeypatch.setattr(torch_engines, "gpu_engine", stand_in)
    recognizer = crnn.load(painted, threads=1)
    assert recognizer.read([paint("one")])[0].text == "one"
    assert not started
    monkeypatch.setattr(factory, "GPU_START_SECONDS", 1e-9)
    assert {read.text for read in recognizer.read([paint("many")] * 30)} == {"many"}
    assert started == ["driver", "cuda"]
    assert ("too old" in capsys.readouterr().err) != usable
