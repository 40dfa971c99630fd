"""How far a run has come, and its best model. Needs no torch."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from crnn.data.sample import Skipped
from crnn.records import Record
from crnn.training.loop.schedule import Budget, Usage
from crnn.training.task import Assessment, Model, Task

CLOSING_SECONDS = 2.0
"""Kept back from `minutes` for the last save and the exit."""
VALIDATIONS = 20
"""In a run, if they are cheap enough."""
MOST_STEPS_UNVALIDATED = 2000
SAMPLES_PER_VALIDATED_SAMPLE = 8
"""Training samples between validations, which keeps them to a few per cent of the time."""
PATIENCE = 5
LEARNED = 0.5
"""Above this error, a level curve is the slow start of training and not its end."""


class Position(Record, frozen=True):
    """Where a rank is in its stream of batches."""

    pool: int = 0
    batch: int = 0


class Score(Record, frozen=True):
    step: int
    error: float


class State(Record, frozen=True, kw_only=True):
    """All of a run but its tensors. It is the same on every rank."""

    dataset_size: int
    budget: Budget | None = None
    pools_per_epoch: int = 0
    positions: tuple[Position, ...] = ()
    step: int = 0
    samples: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    first_step_at: float = 0.0
    spent: float = 0.0
    """The share of the budget that is used, from 0 to 1."""
    cooling_from: float | None = None
    finished: bool = False

    initial_error: float | None = None
    latest: Score | None = None
    best: Score | None = None
    stale_validations: int = 0
    validated_samples: int = 0
    validated_spent: float = 0.0
    validation_seconds: float = 0.0
    skipped: tuple[Skipped, ...] = ()
    """Found while streaming, as opposed to before training."""


class Saved(NamedTuple):
    """What a checkpoint holds of a run's progress."""

    state: State
    latest: Model
    best: Model | None
    initial: Model | None


class Progress:
    """The one owner of a run's `state`. Others read it, and report events through the methods."""

    def __init__(self, task: Task, saved: Saved | None, began: float, threads: int) -> None:
        """`began` is the `time.monotonic()` at which the command started."""
        self._task, self._threads = task, threads
        self.budget = Budget.of(task.settings)
        self.state = saved.state if saved else State(dataset_size=task.data.epoch_size)
        self._update(dataset_size=task.data.epoch_size)
        self._zero = began - self.state.seconds
        self.initial = saved.initial if saved else task.initial
        self.best: Assessment | None = None
        self.latest: Assessment | None = None
        self.was_rescored = False
        if saved and saved.best:
            self._score_again(saved.best, saved.latest)
        elif self.initial:
            self._consider(self._assess(self.initial), 0)
            self._update(initial_error=self.state.best and self.state.best.error)
        if self.state.budget != self.budget:
            self._update(budget=self.budget, cooling_from=None)
            spent = self._spent() if self.state.step else 0
            finished = self.state.finished and spent >= 1
            self._update(spent=spent, validated_spent=spent, finished=finished)

    def _update(self, **changes: Any) -> None:
        self.state = replace(self.state, **changes)

    def _assess(self, model: Model) -> Assessment:
        """On the host, before there are any other ranks to share the work with."""
        return self._task.assess(
            model, self._task.validate(model, slice(None), "cpu", self._threads)
        )

    def _error(self, assessment: Assessment) -> float:
        return assessment.metrics[self._task.ERROR]

    def _consider(self, assessment: Assessment, step: int) -> None:
        error, best = self._error(assessment), self.state.best
        if best is None or error < best.error or (error == best.error and step > best.step):
            self.best = assessment
            self._update(best=Score(step, error))

    def _score_again(self, best: Model, latest: Model) -> None:
        """The validation set, its labels or the decoder may have changed since the run stopped."""
        stored = self.state.best or Score(0, -1)
        self._update(best=None)
        self._consider(self._assess(best), stored.step)
        if self.state.best == stored:
            return
        self.was_rescored = True
        self._update(stale_validations=0, latest=None)
        if self.initial:
            initial = self._assess(self.initial)
            self._update(initial_error=self._error(initial))
            self._consider(initial, 0)
        self._consider(self._assess(latest), self.state.step)

    def _spent(self) -> float:
        state = self.state
        # The last validation is followed by the export, which may validate a copy too.
        export = max(self._task.export_seconds, state.validation_seconds)
        other = state.first_step_at + state.validation_seconds + export + CLOSING_SECONDS
        usage = Usage(state.step, state.epochs, state.seconds - state.first_step_at, other)
        return self.budget.spent(usage, state.cooling_from)

    def clock(self) -> float:
        """The seconds of this command and of those that it resumes."""
        return time.monotonic() - self._zero

    def deal(self, ranks: int, pools_per_epoch: int) -> tuple[Position, ...]:
        """Where each rank starts. If the pools are dealt differently now, at the same epoch."""
        state = self.state
        if len(state.positions) != ranks or state.pools_per_epoch != pools_per_epoch:
            positions = (Position(int(state.epochs * pools_per_epoch)),) * ranks
            self._update(positions=positions, pools_per_epoch=pools_per_epoch)
        return self.state.positions

    def start(self, seconds: float) -> None:
        if not self.state.step:
            self._update(seconds=seconds, first_step_at=seconds)

    def advance(
        self, seconds: float, epochs: float, samples: int, positions: Sequence[Position]
    ) -> None:
        step, samples = self.state.step + 1, self.state.samples + samples
        self._update(
            step=step, samples=samples, seconds=seconds, epochs=epochs, positions=tuple(positions)
        )
        self._update(spent=self._spent())

    @property
    def validation_is_due(self) -> bool:
        state, data = self.state, self._task.data
        # The first comes sooner, to show a score and to learn how long one takes.
        spacing = SAMPLES_PER_VALIDATED_SAMPLE if state.latest else 2
        affordable = spacing * data.validation_size * data.validation_cost
        return state.samples - state.validated_samples >= affordable and (
            state.spent - state.validated_spent >= 1 / VALIDATIONS
            or state.step - (state.latest.step if state.latest else 0) >= MOST_STEPS_UNVALIDATED
        )

    def validated(self, assessment: Assessment, seconds: float) -> None:
        state, error = self.state, self._error(assessment)
        # A run may need a while to get back to the model that it started from.
        is_stale = state.best is not None and state.best.step > 0 and error >= state.best.error
        self.latest = assessment
        initial = state.initial_error
        if not self._task.data.is_telling and initial is not None and error <= initial:
            # The lowest of such scores is luck, and later weights have learned more.
            self._update(best=None)
        self._consider(assessment, state.step)
        self._update(
            latest=Score(state.step, error),
            stale_validations=state.stale_validations + 1 if is_stale else 0,
            validated_samples=state.samples,
            validated_spent=state.spent,
            validation_seconds=seconds,
        )
        has_learned = state.best is not None and state.best.error < LEARNED
        has_stalled = has_learned and self.state.stale_validations >= PATIENCE
        if has_stalled and self.budget.ends_early and state.cooling_from is None:
            self._update(cooling_from=state.spent)

    def skip(self, rows: Iterable[Skipped]) -> None:
        self._update(skipped=tuple(dict.fromkeys([*self.state.skipped, *rows])))

    def stop(self) -> None:
        self._update(finished=self.state.spent >= 1)
