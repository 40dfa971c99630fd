"""One rank's endless run of batches, which knows where it is."""

import itertools
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import NamedTuple

import torch

from crnn.data.sample import Skipped
from crnn.data.skipped import require_most_usable
from crnn.errors import CrnnError
from crnn.training.loop.progress import Position
from crnn.training.task import Batch, Pool, Pools

SKIPPED_BEFORE_JUDGING = 512
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""Python's default would copy the data to each worker, and run the user's script again in it."""


class Step(NamedTuple):
    """A batch, and where the stream stands once it is learned. Lightning fetches ahead."""

    batch: Batch
    next_position: Position
    epochs: float


class Stream:
    def __init__(self, pools: Pools, epoch_size: int, workers: int, start: Position) -> None:
        self.skipped: dict[str, Skipped] = {}
        self._pools = pools
        self._tolerated = min(SKIPPED_BEFORE_JUDGING, epoch_size / 2)
        own = (pools[number] for number in itertools.count(start.pool))
        self._source = _from_workers(pools, start.pool, workers) if workers else own
        self._steps = self._generate(start)

    def __iter__(self) -> Iterator[Step]:
        return self._steps

    def close(self) -> None:
        """Ends the workers."""
        self._source.close()

    def _generate(self, start: Position) -> Generator[Step, None, None]:
        usable = 0
        for number, (batches, skipped) in enumerate(self._source, start.pool):
            usable += sum(batch.samples for batch in batches)
            self.skipped.update((row.id, row) for row in skipped)
            if len(self.skipped) > self._tolerated:
                require_most_usable(usable, list(self.skipped.values()), "the training set so far")
            for index in range(start.batch if number == start.pool else 0, len(batches)):
                done = index + 1
                following = Position(number, done) if done < len(batches) else Position(number + 1)
                epochs = (number + done / len(batches)) / self._pools.per_epoch
                yield Step(batches[index], following, epochs)


def _from_workers(pools: Pools, first: int, count: int) -> Generator[Pool, None, None]:
    """Each worker has a socket pair of its own, which closes if it dies.

    torch's `DataLoader` can wait for ever on a worker that was killed while it sent a pool, and
    multiprocessing's pipes carry a pool ten times more slowly.
    """
    pipes, workers = [], []
    context = multiprocessing.get_context(START_METHOD)
    try:
        for number in range(first, first + count):
            ours, theirs = socket.socketpair()
            arguments = pools, number, count, theirs
            worker = context.Process(  # type: ignore[attr-defined]
                target=_serve, args=arguments, daemon=True
            )
            worker.start()
            with ours, theirs:
                ours.settimeout(None)
                pipes.append(ours.makefile("rb"))
            workers.append(worker)
        for pipe in itertools.cycle(pipes):
            try:
                pool = pickle.load(pipe)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise CrnnError(
                    "a loader worker was killed or failed, perhaps for lack of memory; "
                    "resume=true continues from the last save, and workers=0 does without them"
                ) from None
            if isinstance(pool, CrnnError):
                raise pool
            yield pool
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
        for pipe in pipes:
            pipe.close()


def _serve(pools: Pools, first: int, stride: int, end: socket.socket) -> None:
    # A signal to the whole group must not take the batches away before the run is saved.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(1)
    end.settimeout(None)  # The host program may have set a default.
    with suppress(ConnectionError), end.makefile("wb") as pipe:
        try:
            for number in itertools.count(first, stride):
                pickle.dump(pools[number], pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()
        except CrnnError as error:
            pickle.dump(CrnnError(str(error)), pipe)


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever to hand its last pool to a killed trainer."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
