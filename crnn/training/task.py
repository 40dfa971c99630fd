"""What a run needs to know of the thing that it trains. Needs no torch.

A task reads its data, makes batches, gives their cost and scores a model. The budget, schedule,
saving, resuming, ranks and reports are the run's, and are the same for every task.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from crnn.data.overlap import Fingerprints
from crnn.data.sample import Sample, Skipped
from crnn.errors import CrnnError
from crnn.spec import StoredSpec
from crnn.training.settings import RunSettings
from crnn.weights import WEIGHTS_FILE, Weights

if TYPE_CHECKING:
    import torch
    from PIL import Image

NO_FINGERPRINTS: Fingerprints = np.zeros(0, np.uint64)


class Diverged(CrnnError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"training diverged: {cause}. Nothing was saved since; lower optimizer.lr, "
            "or try trainer.precision=32-true"
        )


class Interrupted(Exception):
    """A signal ended the run, and it has been saved."""

    def __init__(self, number: int, folder: Path) -> None:
        self.number, self.folder = number, folder


class Model(NamedTuple):
    spec: Any
    """Of the task's `SPEC`."""
    weights: Weights


class Initial(NamedTuple):
    """A model that `init` offers. Its weights are not yet checked against its spec."""

    name: str
    file: Path
    model: Model


class Origin(NamedTuple):
    """What a run starts from, apart from its settings."""

    resumed: Any = None
    """The spec of the run that is being resumed."""
    offers: Sequence[Initial] = ()
    """The model that `init` names; or for `auto`, those to choose from, the likeliest first."""
    trained: Fingerprints = NO_FINGERPRINTS
    """Of the samples that those weights have learned."""
    train: Sequence[Sample] | None = None
    val: Sequence[Sample] | None = None
    """These two come from Python, in place of paths."""


@dataclass(frozen=True, kw_only=True)
class DataFacts:
    epoch_size: int
    validation_size: int
    is_cached: bool
    """Batches come from memory at little cost, so loader workers would not help."""
    notes: Sequence[str] = ()
    """Told before the run starts."""
    skipped: Sequence[Skipped] = ()
    fingerprints: Callable[[], Fingerprints] = lambda: NO_FINGERPRINTS
    """Of the training samples."""
    doubt: str = ""
    """Why the validation score may mislead. Told beside it."""
    is_telling: bool = True
    """The validation set is large enough to choose among a run's weights."""
    former_epoch_size: int | None = None
    """What an earlier release made of the same data, if it is that release's run which resumes."""
    validation_cost: float = 1.0
    """How many training samples cost as much as one validation sample. It spaces validations."""


class Machine(NamedTuple):
    """What one rank has to work with."""

    device: "torch.device"
    dtype: "torch.dtype"
    rank: int
    ranks: int
    threads: int
    shards: int
    """Each batch is split into this many parts, one for each core."""
    workers: int


class Batch(Protocol):
    """Holds NumPy arrays, which Lightning and DDP leave on the host."""

    @property
    def samples(self) -> int: ...

    @property
    def units(self) -> float:
        """What the summed cost is divided by, such as symbols or pixels."""

    def split(self, count: int) -> Sequence[Self]:
        """Into at most so many parts of like size, none of them empty."""


class Pool(NamedTuple):
    batches: Sequence[Batch]
    skipped: Sequence[Skipped] = ()


class Pools(Protocol):
    """One rank's batches, some at a time and without end. It may be pickled for loader workers."""

    @property
    def per_epoch(self) -> int: ...

    def __getitem__(self, number: int) -> Pool:
        """Depends only on the seed, the rank and the number, so that a run can be resumed."""


Cost = Callable[[Any, Any, "torch.Generator | None"], "torch.Tensor"]
"""From a network, a batch and a source of random numbers (None: torch's own) to the summed cost."""


class Learner(NamedTuple):
    """The part of a task that depends on torch and the machine."""

    settings: RunSettings
    """With nothing left to resolve."""
    network: "torch.nn.Module"
    """On the CPU, with the weights to start from."""
    hidden: "Sequence[torch.nn.Parameter]"
    """The hidden layers' parameters. Muon takes the matrices and kernels among them."""
    pools: Pools
    cost: Cost


@dataclass(frozen=True)
class Assessment:
    """How a model did on the whole validation set."""

    model: Model
    """As it would be saved. Its spec may have gained what validation measured."""
    metrics: dict[str, float]
    """They go to TensorBoard and `summary.json`. One is the task's `ERROR`."""
    rows: Sequence[Sequence[str]] = ()
    """Of `validation.tsv`, with its header."""
    pictures: "Callable[[], dict[str, Image.Image]]" = dict
    warning: str = ""
    """Told once, if it still holds when the run should be under way."""


class Export(NamedTuple):
    files: dict[str, bytes]
    """To go beside `model.safetensors`."""
    assessment: Assessment
    """Of the file that is read with."""
    reads_with: str = WEIGHTS_FILE
    summary: dict[str, Any] | None = None
    """More for `summary.json`."""


class Task(ABC):
    SETTINGS: ClassVar[type[RunSettings]]
    SPEC: ClassVar[type[StoredSpec]]
    ERROR: ClassVar[str]
    """The metric that the best model has least of. About 1 means that nothing is learned."""
    ERROR_LABEL: ClassVar[str]
    SAMPLES: ClassVar[str]
    """What training samples are called in `train/{SAMPLES}_per_second`."""
    USAGE: ClassVar[str]
    """The command that uses the model in `{run}`."""

    settings: Any
    """Of `SETTINGS`, resolved as far as the data decides: `init`, the budget and the rate too."""
    spec: Any
    data: DataFacts
    initial: Model | None = None
    """What a new run starts from, as a candidate for its best model."""
    export_seconds: float = 0.0
    """Kept back from `minutes`."""

    @abstractmethod
    def __init__(self, settings: Any, origin: Origin) -> None:
        """Reads the data, on a thread of its own while Lightning is being imported."""

    @abstractmethod
    def set_up(self, machine: Machine) -> Learner:
        """torch's generator is seeded by then."""

    @abstractmethod
    def validate(self, model: Model, part: slice, device: str, threads: int) -> list[Any]:
        """A picklable result for each validation sample of the part, which may have none."""

    @abstractmethod
    def assess(self, model: Model, results: list[Any]) -> Assessment:
        """From the results of all the samples, in order."""

    @abstractmethod
    def export(self, best: Assessment, initial_error: float | None, threads: int) -> Export: ...

    def describe(self, metrics: dict[str, float]) -> str:
        return f"{self.ERROR_LABEL} {metrics[self.ERROR]:.2%}"
