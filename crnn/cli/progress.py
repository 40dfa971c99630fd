"""Progress bars, and working through a dataset under one."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NoReturn, TextIO

from crnn.cli.dataset_options import tell_skipped
from crnn.data.sample import Sample, Skipped
from crnn.errors import CrnnError

if TYPE_CHECKING:
    from tqdm import tqdm

    from crnn.evaluation.scoring import Reader


class _NoBar:
    """Importing tqdm is a twentieth of a short command's time."""

    total: float | None = None

    def update(self) -> None:
        """There is nothing to show."""

    def write(self, message: str, file: TextIO) -> None:
        print(message, file=file)


type Bar = tqdm[NoReturn] | _NoBar


def progress(total: int, unit: str, shown: bool = True) -> AbstractContextManager[Bar]:
    """A bar on stderr, if that is a terminal and the work lasts."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        return nullcontext(_NoBar())
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, delay=0.5, leave=False)


def read_samples[Result](
    samples: Sequence[Sample], read: "Reader[Result]", left_out: list[Skipped] | None = None
) -> Iterator[tuple[Sample, Result]]:
    """Each usable sample, with its result. The others are reported, and added to `left_out`."""
    from crnn.evaluation.scoring import with_results

    skipped = []
    with progress(len(samples), "line") as bar:
        for each in with_results(samples, read):
            if isinstance(each, Skipped):
                skipped.append(each)
            else:
                yield each
            bar.update()
    tell_skipped(skipped)
    if left_out is not None:
        left_out += skipped
    if len(skipped) == len(samples):
        raise CrnnError("no sample of the dataset can be used")
