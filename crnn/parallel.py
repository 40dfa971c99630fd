"""Work on all cores, with results in order. Pillow and onnxruntime release the GIL."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def map_in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, chunk: int = 64
) -> Iterator[Result]:
    """Unlike `Executor.map`, it reads only a little ahead, and stops when its caller does.

    `chunk` neighbours go to one thread, since lines may be cut from the same page. Give 1 where
    each item is much work.
    """
    remaining = iter(items)
    pending: deque[Future[list[Result]]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        while task := list(itertools.islice(remaining, chunk)):
            pending.append(pool.submit(list, map(work, task)))
            while pending and (pending[0].done() or len(pending) > 2 * threads):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
