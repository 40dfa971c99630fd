"""One rank's endless run of batches, which knows where it is."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from torch.utils.data import DataLoader

from crnn.data.sample import Skipped
from crnn.data.skipped import require_most_usable
from crnn.errors import CrnnError
from crnn.training.loop.progress import Position
from crnn.training.task import Batch, Pool, Pools

SKIPPED_BEFORE_JUDGING = 512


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
        self._workers = workers
        self._steps = self._generate(start)

    def __iter__(self) -> Iterator[Step]:
        return self._steps

    def close(self) -> None:
        """Ends the workers."""
        self._steps.close()

    def _generate(self, start: Position) -> Generator[Step, None, None]:
        loader: DataLoader[Pool] = DataLoader(
            cast(Any, _PoolOrFault(self._pools)),
            batch_size=None,
            sampler=itertools.count(start.pool),
            num_workers=self._workers,
            collate_fn=_unchanged,
            worker_init_fn=_serve_the_trainer,
        )
        usable = 0
        for number, pool in enumerate(loader, start.pool):
            if isinstance(pool, str):
                raise CrnnError(pool)
            batches, skipped = pool
            usable += sum(batch.samples for batch in batches)
            self.skipped.update((row.id, row) for row in skipped)
            if len(self.skipped) > self._tolerated:
                require_most_usable(usable, list(self.skipped.values()), "the training set so far")
            for index in range(start.batch if number == start.pool else 0, len(batches)):
                done = index + 1
                following = Position(number, done) if done < len(batches) else Position(number + 1)
                epochs = (number + done / len(batches)) / self._pools.per_epoch
                yield Step(batches[index], following, epochs)


@dataclass(frozen=True)
class _PoolOrFault:
    """The loader would put a worker's whole traceback into the message."""

    pools: Pools

    def __getitem__(self, number: int) -> Pool | str:
        try:
            return self.pools[number]
        except CrnnError as error:
            return str(error)


def _unchanged(pool: Any) -> Any:
    return pool


def _serve_the_trainer(worker: int) -> None:
    # A signal to the whole group must not take the batches away before the run is saved.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever to hand its last pool to a killed trainer."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
