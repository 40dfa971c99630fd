"""The optimisers. Their rate and decay are set before each step."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from crnn.training.loop.hardware import has_fast_bfloat16
from crnn.training.task import Learner

ADAM_SHARE = 0.5
"""The rate of the parameters that Muon leaves to AdamW, as a share of its own."""
MOMENTUM = 0.95
BETAS = (0.9, 0.99)
# Steep polynomials: three bring singular values from a hundredth of the norm to near 1.
NEWTON_SCHULZ = ((8.2, -23.6, 17.3), (4.1, -2.95, 0.545), (3.3, -2.45, 0.5))

ParallelMap = Callable[[Callable[[Tensor], None], list[Tensor]], object]
"""Calls a function for each item, on as many cores as it likes."""


def make_optimizer(
    learner: Learner, spread: ParallelMap, scales_loss: bool
) -> torch.optim.Optimizer:
    network, name = learner.network, learner.settings.optimizer.name
    if name == "muon":
        return Muon(network, learner.hidden, spread)
    if name == "adamw":
        # Fused, it would leave float16's gradients scaled until after they are clipped.
        return torch.optim.AdamW(network.parameters(), betas=BETAS, fused=not scales_loss)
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

    def __init__(self, network: nn.Module, hidden: Sequence[Tensor], spread: ParallelMap) -> None:
        matrices = [parameter for parameter in hidden if parameter.ndim > 1]
        matrices.sort(key=torch.numel, reverse=True)  # Dealt out in turn, they then share evenly.
        chosen = set(matrices)
        rest = [parameter for parameter in network.parameters() if parameter not in chosen]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": rest}]
        super().__init__(groups, betas=BETAS, foreach=True)
        for matrix in matrices:  # AdamW expects a step in every state that it loads.
            self.state[matrix] = {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}
        self._spread = spread
        self._dtype = torch.bfloat16 if has_fast_bfloat16(matrices[0].device) else torch.float32

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        self._spread(self._orthogonal_step, self.param_groups[0]["params"])
        super().step()
        return loss

    @torch.no_grad()
    def _orthogonal_step(self, parameter: Tensor) -> None:
        lr, weight_decay = (self.param_groups[0][key] for key in ("lr", "weight_decay"))
        state, gradient = self.state[parameter], parameter.grad
        if gradient is None:
            return
        parameter.grad = None  # So that AdamW passes over it.
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
        if parameter.ndim == 4:  # Channels last: this order flattens without a copy.
            parameter, ahead = parameter.permute(0, 2, 3, 1), ahead.permute(0, 2, 3, 1)
        update = orthogonalised(ahead.flatten(1), self._dtype)
        rows, columns = update.shape
        parameter.mul_(1 - lr * weight_decay)
        parameter.add_(update.reshape(parameter.shape), alpha=-lr * max(1, rows / columns) ** 0.5)


def orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The same singular vectors, with singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    x: Tensor = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
