"""One rank's endless run of batches, which knows where it is."""

import itertools
import signal
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple, cast

from torch.utils.data import DataLoader

from crnn.data.sample import Skipped
from crnn.data.skipped import require_most_usable
from crnn.training.pools import POOL_SIZE, Batch, Pool, Pools
from crnn.training.progress import Position


class Turn(NamedTuple):
    """A batch, and where the stream stands once it is learned. Lightning fetches ahead."""

    batch: Batch
    next_position: Position
    epochs: float


class Stream:
    def __init__(self, pools: Pools, workers: int, start: Position) -> None:
        self.skipped: dict[str, Skipped] = {}
        self._pools = pools
        self._workers = workers
        self._turns = self._generate(start)

    def __iter__(self) -> Iterator[Turn]:
        return self._turns

    def close(self) -> None:
        """Ends the workers."""
        self._turns.close()

    def _generate(self, start: Position) -> Generator[Turn, None, None]:
        loader: DataLoader[Pool] = DataLoader(
            cast(Any, self._pools),
            batch_size=None,
            sampler=itertools.count(start.pool),
            num_workers=self._workers,
            collate_fn=_unchanged,
            worker_init_fn=_leave_signals_to_trainer,
        )
        usable = 0
        for number, (batches, skipped) in enumerate(loader, start.pool):
            usable += sum(len(batch.widths) for batch in batches)
            self.skipped.update((row.id, row) for row in skipped)
            if len(self.skipped) > min(POOL_SIZE, self._pools.epoch_size / 2):
                require_most_usable(usable, list(self.skipped.values()), "the training set so far")
            for index in range(start.batch if number == start.pool else 0, len(batches)):
                done = index + 1
                following = Position(number, done) if done < len(batches) else Position(number + 1)
                epochs = (number + done / len(batches)) / self._pools.per_epoch
                yield Turn(batches[index], following, epochs)


def _unchanged(pool: Any) -> Any:
    return pool


def _leave_signals_to_trainer(worker: int) -> None:
    """A signal to the whole group must not take the batches away before the run is saved."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
