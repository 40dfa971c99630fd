"""Uses a CPU's cores by giving each a part of the batch, rather than a part of each operation.

The network's operations are too small to share: two threads inside them are hardly faster than one.
"""

import copy
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor, nn

from crnn.training.task import Batch, Cost


class Shards:
    def __init__(self, network: nn.Module, count: int) -> None:
        self._parameters = [p for p in network.parameters() if p.requires_grad]
        # Twins share the parameters. Their batch-norm statistics are their own, and are not kept.
        shared = {id(parameter): parameter for parameter in network.parameters()}
        self._networks = [
            network,
            *(copy.deepcopy(network, dict(shared)) for _ in range(count - 1)),
        ]
        self._pool = ThreadPoolExecutor(max(count - 1, 1))

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """The items are dealt out in turn, and this thread takes the first hand."""
        items, count = list(items), len(self._networks)
        hands = [map(work, items[first::count]) for first in range(min(count, len(items)))]
        others = [self._pool.submit(list, hand) for hand in hands[1:]]
        return [*hands[0], *(result for other in others for result in other.result())]

    def cost(self, cost_of: Cost, batch: Batch) -> Tensor:
        """The sum over the batch, with its gradient attached."""
        if len(self._networks) == 1:
            return cost_of(self._networks[0], batch, None)
        precision = torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")

        def learn(shard: tuple[nn.Module, Batch, int]) -> tuple[Tensor, tuple[Tensor, ...]]:
            network, part, seed = shard
            with torch.autocast("cpu", *precision):  # It is set for each thread.
                cost = cost_of(network, part, torch.Generator().manual_seed(seed))
            return cost.detach(), torch.autograd.grad(cost, self._parameters)

        parts = batch.split(len(self._networks))
        seeds = torch.randint(2**31, (len(parts),)).tolist()
        (total, gradients), *others = self.map(
            learn, zip(self._networks, parts, seeds, strict=False)
        )
        for cost, more in others:
            total, gradients = total + cost, torch._foreach_add(gradients, more)
        attached: Tensor = _WithGradients.apply(total, gradients, *self._parameters)
        return attached

    def close(self) -> None:
        self._pool.shutdown()


class _WithGradients(torch.autograd.Function):
    """Hands finished gradients to `backward`, so that clipping, accumulation and DDP all work."""

    @staticmethod
    def forward(ctx: Any, cost: Tensor, gradients: list[Tensor], *parameters: Tensor) -> Tensor:
        ctx.gradients = gradients
        return cost.clone()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *torch._foreach_mul(ctx.gradients, scale)
