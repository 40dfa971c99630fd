"""Shares out a stream whose items may be words or whole pages, which only opening them tells."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

AIM = 0.8
"""The load that a task is sized for, so that few have to stop early."""


@dataclass(slots=True)
class _Task[Item, Result]:
    items: list[Item]
    future: Future[tuple[list[Result], float]] | None = None


def in_order[Item, Result](
    work: Callable[[list[Item]], tuple[list[Result], float]],
    items: Iterable[Item],
    threads: int,
    largest: int,
) -> Iterator[Result]:
    """A result for each item, with only a few tasks run ahead.

    `work` also returns its load, and stops early when that reaches 1; the rest is dealt again.
    Tasks start small, so that output starts early and a few items use every thread.
    """
    remaining, size, window = iter(items), 1, 2 * threads
    tasks: deque[_Task[Item, Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        while True:
            while len(tasks) < window and (taken := list(itertools.islice(remaining, size))):
                tasks.append(_Task(taken))
            for task in itertools.islice(tasks, window):
                task.future = task.future or pool.submit(work, task.items)
            if not tasks:
                return
            task = tasks.popleft()
            assert task.future
            results, load = task.future.result()
            fitting = int(AIM * len(results) / load) if load else largest
            size = max(min(fitting, 2 * size, largest), 1)
            starts = range(len(results), len(task.items), size)
            tasks.extendleft(_Task(task.items[at : at + size]) for at in reversed(starts))
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)
