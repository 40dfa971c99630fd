"""Talk between the processes of one run, on the host, so that no GPU is waited for."""

from functools import cached_property
from typing import Any

import torch
import torch.distributed as dist


class Ranks:
    def __init__(self, rank: int, count: int) -> None:
        self.rank = rank
        self.count = count

    @cached_property
    def _group(self) -> Any:
        return dist.new_group(backend="gloo")

    def gather_numbers(self, *numbers: float) -> list[tuple[float, ...]]:
        """For each number, its value on every rank. Quick enough for every step."""
        if self.count == 1:
            return [(number,) for number in numbers]
        own = torch.tensor(numbers, dtype=torch.float64)
        rows = [torch.empty_like(own) for _ in range(self.count)]
        dist.all_gather(rows, own, group=self._group)
        return [tuple(column) for column in torch.stack(rows, dim=1).tolist()]

    def gather[Value](self, value: Value) -> list[Value]:
        values = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value, group=self._group)
        return values

    def from_first[Value](self, value: Value) -> Value:
        values = [value]
        if self.count > 1:
            dist.broadcast_object_list(values, src=0, group=self._group)
        return values[0]
