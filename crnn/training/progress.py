"""How far a run has come, and how that measures against its budget."""

import math

import msgspec

from crnn.data.sample import Skipped
from crnn.evaluation.counts import ErrorCounts
from crnn.records import Record
from crnn.results import Calibration
from crnn.training.config import OptimizerConfig

CLOSING_SECONDS = 2.0
"""Kept back from `minutes` for the last save, the export and the exit."""
WARMUP_STEPS = 300
"""Long runs are warm after this many steps, however small a share of them that is."""
LEAST_STEPS = 2500
"""Shorter runs decay their weights at the pace of one this long."""
LEAST_PACE = 0.1
EARLY_END = 1.3
"""A run that has stopped improving goes on until this multiple of its length, to cool down."""


class Position(Record, frozen=True):
    """Where a rank is in its stream of batches."""

    pool: int = 0
    batch: int = 0


class Score(Record, frozen=True):
    """The outcome of one validation."""

    step: int
    counts: ErrorCounts
    blank_share: float
    calibration: Calibration | None = None


class Progress(msgspec.Struct, kw_only=True):
    """The state of a run apart from its tensors. It is the same on every rank."""

    dataset_size: int
    budget: "Budget | None" = None
    pools_per_epoch: int = 0
    positions: list[Position] = []
    step: int = 0
    lines: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    first_step_at: float = 0.0
    spent: float = 0.0
    """The share of the budget that is used, from 0 to 1."""
    cooling_from: float | None = None
    """The share at which a run without a budget stopped improving."""
    finished: bool = False
    pace: float = 1.0
    """The share of the optimiser's rate and decay that is used. Fine-tuning lowers it."""

    latest: Score | None = None
    best: Score | None = None
    stale_validations: int = 0
    validated_lines: int = 0
    validated_spent: float = 0.0
    validation_seconds: float = 0.0
    skipped: list[Skipped] = []
    """Found while streaming, as opposed to before training."""


class Budget(Record, frozen=True):
    """The first limit that is reached ends the run."""

    minutes: float | None = None
    epochs: float | None = None
    steps: int | None = None
    ends_early: bool = False

    @staticmethod
    def for_dataset(size: int) -> "Budget":
        """Small sets need many passes and large ones few: lines seen grow as the square root."""
        return Budget(epochs=max(round(1500 / math.sqrt(size)), 3), ends_early=True)

    def spent(self, progress: Progress) -> float:
        shares = []
        if self.minutes:
            end = 60 * self.minutes - CLOSING_SECONDS - progress.validation_seconds
            window = end - progress.first_step_at
            shares.append((progress.seconds - progress.first_step_at) / window if window > 0 else 1)
        if self.epochs:
            shares.append(progress.epochs / self.epochs)
        if self.steps:
            shares.append(progress.step / self.steps)
        share = max(shares)
        if (start := progress.cooling_from) and start * EARLY_END < 1:
            share = start + (1 - start) * (share / start - 1) / (EARLY_END - 1)
        return min(share, 1.0)

    def __str__(self) -> str:
        limits = {"minutes": self.minutes, "epochs": self.epochs, "steps": self.steps}
        text = " or ".join(f"{value:g} {unit}" for unit, value in limits.items() if value)
        return f"up to {text}" if self.ends_early else text


def fine_tuning_pace(initial_cer: float) -> float:
    """A model that already reads well has more to forget than to learn, so it moves less."""
    return min(max(math.sqrt(initial_cer), LEAST_PACE), 1.0)


def rate_factor(progress: Progress, schedule: OptimizerConfig) -> float:
    """Up over the budget's first `warmup`, level, then down to 0 over its last `cooldown`."""
    rising = progress.spent / schedule.warmup if schedule.warmup else 1.0
    falling = (1 - progress.spent) / schedule.cooldown if schedule.cooldown else 1.0
    return progress.pace * min(max(rising, (progress.step + 1) / WARMUP_STEPS), falling, 1.0)


def decay_per_step(progress: Progress, schedule: OptimizerConfig) -> float:
    """At the full rate. It is spread over the run, so one setting suits a minute and a day."""
    steps = progress.step / progress.spent if progress.spent else 0
    return schedule.decay / max(steps, LEAST_STEPS)
