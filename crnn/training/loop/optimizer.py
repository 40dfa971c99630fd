"""The optimisers. Their rate and decay are set before each step."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crnn.model.devices import to_device
from crnn.training.loop.graphs import Graph, side_by_side
from crnn.training.loop.hardware import has_fast_bfloat16
from crnn.training.task import Learner, Machine

ADAM_SHARE = 0.5
"""The rate of the parameters that Muon leaves to AdamW, as a share of its own."""
MOMENTUM = 0.95
BETAS = (0.9, 0.99)
# Steep polynomials: three bring singular values from a hundredth of the norm to near 1.
NEWTON_SCHULZ = ((8.2, -23.6, 17.3), (4.1, -2.95, 0.545), (3.3, -2.45, 0.5))

ParallelMap = Callable[[Callable[[int], None], range], object]
"""Calls a function for each item, on as many cores as it likes."""


def make_optimizer(
    learner: Learner, spread: ParallelMap, machine: Machine
) -> torch.optim.Optimizer:
    network, name = learner.network, learner.settings.optimizer.name
    if name == "muon":
        return Muon(network, learner.hidden, spread, machine.uses_graphs)
    if name == "adamw":
        # Fused, it would leave float16's gradients scaled until after they are clipped.
        fused = machine.dtype != torch.float16
        return torch.optim.AdamW(network.parameters(), betas=BETAS, fused=fused)
    return torch.optim.Adadelta(network.parameters(), foreach=True)


def set_rate(optimizer: torch.optim.Optimizer, rate: float, weight_decay: float) -> None:
    """The first group decays. A second holds what Muon leaves to AdamW."""
    for index, group in enumerate(optimizer.param_groups):
        group["lr"] = rate * ADAM_SHARE if index else rate
        group["weight_decay"] = 0.0 if index else weight_decay


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the hidden layers' matrices, and AdamW for the rest.

    `torch.optim.Muon` takes no convolution kernels, and always works in bfloat16, which most CPUs
    only emulate.
    """

    def __init__(
        self, network: nn.Module, hidden: Sequence[Tensor], spread: ParallelMap, uses_graphs: bool
    ) -> None:
        matrices = [parameter for parameter in hidden if parameter.ndim > 1]
        matrices.sort(key=torch.numel, reverse=True)  # Dealt out in turn, they then share evenly.
        chosen = set(matrices)
        rest = [parameter for parameter in network.parameters() if parameter not in chosen]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": rest}]
        super().__init__(groups, betas=BETAS, foreach=True)
        for matrix in matrices:  # AdamW expects a step in every state that it loads.
            self.state[matrix] = {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}
        self._spread, self._uses_graphs = side_by_side if uses_graphs else spread, uses_graphs
        self._graphs: dict[tuple[int, ...], Graph[None] | None] = {}
        self._dtype = torch.bfloat16 if has_fast_bfloat16(matrices[0].device) else torch.float32

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        group = self.param_groups[0]
        matrices = [matrix for matrix in group["params"] if matrix.grad is not None]
        gradients = [matrix.grad for matrix in matrices]
        for matrix in matrices:
            matrix.grad = None  # So that AdamW passes over it.
        # In a tensor, or a graph would keep the rates that it was recorded with.
        rates = np.array([group["lr"], 1 - group["lr"] * group["weight_decay"]], np.float32)
        inputs = to_device(rates, group["params"][0].device), *gradients
        update, key = functools.partial(self._update, matrices), tuple(map(id, matrices))
        if self._uses_graphs and key in self._graphs:
            graph = self._graphs[key] = self._graphs[key] or Graph(update, inputs)
            graph(*inputs)
        elif matrices:
            update(*inputs)
            self._graphs[key] = None
        super().step()
        return loss

    def _update(self, matrices: list[Tensor], rates: Tensor, *gradients: Tensor) -> None:
        lr, kept = rates

        @torch.no_grad()
        def update(index: int) -> None:
            matrix, gradient = matrices[index], gradients[index]
            momentum = self.state[matrix]["momentum"].lerp_(gradient, 1 - MOMENTUM)
            ahead = gradient.lerp(momentum, MOMENTUM)
            if matrix.ndim == 4:  # Channels last: this order flattens without a copy.
                matrix, ahead = matrix.permute(0, 2, 3, 1), ahead.permute(0, 2, 3, 1)
            step = orthogonalised(ahead.flatten(1), self._dtype)
            scale = max(1, len(step) / step.shape[1]) ** 0.5
            matrix.mul_(kept).addcmul_(step.reshape(matrix.shape), lr, value=-scale)

        self._spread(update, range(len(matrices)))


def orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The same singular vectors, with singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    x: Tensor = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
