"""The optimisers. Each step sets a group's rate and decay from its `peak_lr` and `decays`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from crnn.model.network import Network
from crnn.training.config import OptimizerConfig
from crnn.training.hardware import has_fast_bfloat16

ADAM_SHARE = 0.5
"""The rate of the parameters that Muon leaves to AdamW, as a share of its own."""
MOMENTUM = 0.95
BETAS = (0.9, 0.99)
# Steep polynomials: three bring singular values from a hundredth of the norm to near 1.
NEWTON_SCHULZ = ((8.2, -23.6, 17.3), (4.1, -2.95, 0.545), (3.3, -2.45, 0.5))

Spread = Callable[[Callable[[Tensor], None], list[Tensor]], object]
"""Calls a function for each item, on as many cores as it likes."""


def make_optimizer(
    network: Network, config: OptimizerConfig, spread: Spread
) -> torch.optim.Optimizer:
    optimizer: torch.optim.Optimizer
    if config.name == "muon":
        optimizer = Muon(network, config.lr, spread)
    elif config.name == "adamw":
        optimizer = torch.optim.AdamW(network.parameters(), config.lr, BETAS, fused=True)
    else:
        optimizer = torch.optim.Adadelta(network.parameters(), config.lr, foreach=True)
    for group in optimizer.param_groups:
        group["peak_lr"] = group["lr"]
        group.setdefault("decays", True)
    return optimizer


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the hidden layers' matrices, and AdamW for the rest.

    `torch.optim.Muon` takes no convolution kernels, and always works in bfloat16, which most CPUs
    only emulate.
    """

    def __init__(self, network: Network, lr: float, spread: Spread) -> None:
        hidden = [*network.convs[1:].parameters(), *network.recurrent.parameters()]
        matrices = [parameter for parameter in hidden if parameter.ndim > 1]
        matrices.sort(key=torch.numel, reverse=True)  # Dealt out in turn, they then share evenly.
        chosen = set(matrices)
        rest = [parameter for parameter in network.parameters() if parameter not in chosen]
        groups = [
            {"params": matrices, "lr": lr},
            {"params": rest, "lr": lr * ADAM_SHARE, "decays": False},
        ]
        super().__init__(groups, betas=BETAS, foreach=True)
        for matrix in matrices:  # AdamW expects a step in every state that it loads.
            self.state[matrix] = {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}
        self._spread = spread
        self._dtype = torch.bfloat16 if has_fast_bfloat16(rest[0].device) else torch.float32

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
        parameter.add_(update.view(parameter.shape), alpha=-lr * max(1, rows / columns) ** 0.5)


def orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """The same singular vectors, with singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    x: Tensor = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for a, b, c in NEWTON_SCHULZ:
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
