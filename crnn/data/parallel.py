"""Opening many images on all cores. Pillow's decoders release Python's lock."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_A_TASK = 64
"""Neighbours go to one thread, since they may be cut from the same page."""


def map_in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """In order. Unlike `Executor.map`, it does not first read all of the items."""
    remaining = iter(items)
    pending: deque[Future[list[Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while task := list(itertools.islice(remaining, _ITEMS_A_TASK)):
            pending.append(pool.submit(list, map(work, task)))
            if len(pending) > threads:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
