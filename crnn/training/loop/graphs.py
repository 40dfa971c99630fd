"""CUDA graphs. A step is hundreds of small kernels, and launching them is most of its time."""

import copy
import functools
import gc
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

STREAMS = 4
MOST_MEMORY = 0.1
"""The share of a card that the graphs' own inputs and results may fill."""


class Graph[Outputs]:
    """Records `work`, which must have run once on such tensors. A call overwrites `outputs`."""

    def __init__(
        self, work: Callable[..., Outputs], inputs: Sequence[Tensor], pool: Any = None
    ) -> None:
        self._inputs = [tensor.clone() for tensor in inputs]
        self._graph = torch.cuda.CUDAGraph()
        stream, collects = _side_stream(inputs[0].device, 0), gc.isenabled()
        gc.disable()  # Collecting an earlier run's graph would spoil the recording.
        try:
            with torch.cuda.graph(self._graph, pool, stream, "thread_local"):
                self.outputs = work(*self._inputs)
        finally:
            if collects:
                gc.enable()

    def __call__(self, *inputs: Tensor) -> Outputs:
        torch._foreach_copy_(self._inputs, inputs)
        self._graph.replay()
        return self.outputs


def side_by_side(work: Callable[[int], None], numbers: range) -> None:
    """In a graph, work that is too small to fill the card runs on several streams at once."""
    main = torch.cuda.current_stream()
    is_recording = torch.cuda.is_current_stream_capturing()
    streams = [_side_stream(main.device, 1 + n) for n in range(STREAMS if is_recording else 0)]
    for stream in streams:
        stream.wait_stream(main)
    for number, stream in zip(numbers, itertools.cycle(streams or [main])):
        with torch.cuda.stream(stream):
            work(number)
    for stream in streams:
        main.wait_stream(stream)


@functools.cache
def _side_stream(device: torch.device, number: int) -> torch.cuda.Stream:
    """Always the same ones, because cuBLAS keeps a workspace for each stream that it meets."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


class _Passes(NamedTuple):
    forward: Graph[Tensor]
    backward: Graph[tuple[Tensor, ...]]


class GraphedNetwork:
    """Gives `work(network, *inputs)` with its gradient, from graphs once a shape comes again.

    All shapes share their memory, so each call's backward pass must precede the next call.
    `torch.cuda.make_graphed_callables` would count its trial runs in the batch-norm statistics, and
    lose gradients that accumulate.
    """

    def __init__(self, network: nn.Module, work: Callable[..., Tensor]) -> None:
        self._network, self._work = network, work
        self._modules, self._parameters = list(network.modules()), list(network.parameters())
        self._passes: dict[Hashable, _Passes | None] = {}
        self._pool = torch.cuda.graph_pool_handle()
        self._bytes = 0

    def __call__(self, *inputs: Tensor) -> Tensor:
        # A callback may freeze layers in the middle of a run.
        key = (
            *(tensor.shape for tensor in inputs),
            *(module.training for module in self._modules),
            *(parameter.requires_grad for parameter in self._parameters),
        )
        if key in self._passes and not self._passes[key] and self._has_room(inputs[0].device):
            self._passes[key] = self._record(inputs)
        if not (passes := self._passes.setdefault(key, None)):
            return self._work(self._network, *inputs)
        learned = (parameter for parameter in self._parameters if parameter.requires_grad)
        outputs: Tensor = _Replay.apply(passes, inputs, *learned)
        return outputs

    def _has_room(self, device: torch.device) -> bool:
        return self._bytes < MOST_MEMORY * torch.cuda.get_device_properties(device).total_memory

    def _record(self, inputs: Sequence[Tensor]) -> _Passes:
        # Autograd ties a parameter to the stream that first used it, so a twin is recorded.
        twin = copy.deepcopy(self._network, {id(b): b for b in self._network.buffers()})
        for alias, parameter in zip(twin.parameters(), self._parameters, strict=True):
            alias.data = parameter.data
        learned = [alias for alias in twin.parameters() if alias.requires_grad]
        forward = Graph(functools.partial(self._work, twin), inputs, self._pool)
        outputs, forward.outputs = forward.outputs, forward.outputs.detach()
        with torch.autocast("cuda", enabled=False):
            gradients = functools.partial(torch.autograd.grad, outputs, learned)
            backward = Graph(gradients, [forward.outputs], self._pool)
        self._bytes += sum(t.nbytes for t in (*inputs, outputs, outputs, *backward.outputs))
        return _Passes(forward, backward)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: _Passes, inputs: Sequence[Tensor], *parameters: Tensor) -> Tensor:
        ctx.passes = passes
        return passes.forward(*inputs).detach()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        # The graph still refers to these, so autograd copies them rather than adopting them.
        return None, None, *ctx.passes.backward(upstream)
