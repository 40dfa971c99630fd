"""Progress bars, and working through a dataset under one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee
from typing import NoReturn, TypeVar

from tqdm import tqdm

from crnn.cli.dataset_options import tell_skipped
from crnn.data.checks import overlong
from crnn.data.sample import BAD_IMAGE, ImageSource, Sample, Skipped
from crnn.errors import CrnnError, ImageError

Result = TypeVar("Result")


def progress(total: int, unit: str, shown: bool = True) -> "tqdm[NoReturn]":
    """A bar on stderr, if that is a terminal and the work lasts."""
    return tqdm(total=total, unit=unit, disable=None if shown else True, delay=0.5, leave=False)


def read_samples(
    samples: Sequence[Sample],
    read: Callable[[Iterable[ImageSource]], Iterator[Result | ImageError]],
) -> Iterator[tuple[Sample, Result]]:
    """Each usable sample, with its result. The others are reported."""
    skipped = []
    ahead, behind = tee(samples)
    with progress(len(samples), "line") as bar:
        for sample, result in zip(behind, read(each.image for each in ahead), strict=True):
            if isinstance(result, ImageError):
                skipped.append(Skipped(sample.id, BAD_IMAGE, str(result)))
            elif fault := overlong(sample):
                skipped.append(fault)
            else:
                yield sample, result
            bar.update()
    tell_skipped(skipped)
    if len(skipped) == len(samples):
        raise CrnnError("no sample of the dataset can be used")
