"""A batch small enough to work out on paper, which each device must get right before it trains."""

import math

import torch

from crnn.model.ctc import passes
from crnn.model.ctc.job import Kernels

# With three equally likely classes, five of the 27 paths of three frames spell [1, 2]:
# 112, 122, 012, 102 and 120. These are how many of them have each class in each frame.
PATHS = [[1, 4, 0], [1, 2, 2], [1, 0, 4]]
COST = math.log(27 / 5)


def check_known_answer(kernels: Kernels, device: torch.device, dtype: torch.dtype) -> None:
    scores = torch.full((3, 1, 3), 2.0, device=device, dtype=dtype)
    labels = torch.tensor([1, 2], device="cpu")
    cost, saved = passes.forward(kernels, scores, labels, [3], [2], passes.Options())
    gradient = passes.backward(kernels, scores, saved, torch.ones_like(cost), 0, "sum")

    expected = 1 / 3 - torch.tensor(PATHS, device="cpu", dtype=torch.float64) / 5
    error = (gradient[:, 0].cpu() - expected).abs().max().item()
    if not (abs(cost.item() - COST) < 1e-5 and error < 1e-5 + torch.finfo(dtype).eps):
        raise RuntimeError(
            f"a known answer came out wrong: cost {cost.item():.6f} for {COST:.6f}, "
            f"and a gradient off by {error:.1e}"
        )
