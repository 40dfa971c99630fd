import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.model.ctc.batches import loss_and_gradient, random_batch

BATCH = random_batch([120, 90, 100, 70, 110], [30, 20, 25, 0, 31], 80)

# The parent starts an OpenMP team, which its children inherit without the threads.
FORKING = """
import os, signal, torch, crnn
torch.set_num_threads(2)
scores = torch.randn(120, 8, 80).exp().requires_grad_()
batch = torch.full((8, 9), 3), [120] * 8, [9] * 8

def in_child():
    if os.fork() == 0:
        signal.alarm(60)
        crnn.ctc_loss(scores, *batch).backward()
        os._exit(0)
    assert os.wait()[1] == 0

in_child()  # which is the first to load the kernel
crnn.ctc_loss(scores, *batch)
in_child()
"""


@pytest.mark.parametrize("threads", [2, 7])
def test_threads_change_no_bit(threads):
    before = torch.get_num_threads()
    expected = loss_and_gradient("cpu", *BATCH)
    torch.set_num_threads(threads)
    try:
        actual = loss_and_gradient("cpu", *BATCH)
    finally:
        torch.set_num_threads(before)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_python_threads_may_call_at_once():
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: loss_and_gradient("cpu", *BATCH), range(6))
    torch.testing.assert_close(others, [first] * 5, rtol=0, atol=0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_a_forked_worker_does_not_hang():
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.run([sys.executable, "-c", FORKING], env=environment).returncode == 0
