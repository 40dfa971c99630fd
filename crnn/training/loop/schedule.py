"""A run's budget, and the learning rate that follows from how much of it is spent."""

from typing import NamedTuple

from crnn.records import Record
from crnn.training.settings import OptimizerSettings, RunSettings

WARMUP_STEPS = 300
"""Long runs are warm after this many steps, however small a share of them that is."""
LEAST_STEPS = 2500
"""Shorter runs decay their weights at the pace of one this long."""
EARLY_END = 1.3
"""A run that has stopped improving goes on until this multiple of its length, to cool down."""


class Usage(NamedTuple):
    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    """Since the first step."""
    other_seconds: float = 0.0
    """Before the first step and after the last."""


class Budget(Record, frozen=True):
    """The first limit that is reached ends the run."""

    minutes: float | None = None
    epochs: float | None = None
    steps: int | None = None
    ends_early: bool = False

    @staticmethod
    def of(settings: RunSettings) -> "Budget":
        epochs = min(filter(None, (settings.epochs, settings.limit("max_epochs"))), default=None)
        steps = settings.limit("max_steps")
        return Budget(settings.minutes, epochs, steps, settings.stop_early is True)

    def spent(self, usage: Usage, cooling_from: float | None = None) -> float:
        """From 0 to 1. `cooling_from` is the share at which the run stopped improving."""
        shares = []
        if self.minutes:
            window = 60 * self.minutes - usage.other_seconds
            shares.append(usage.seconds / window if window > 0 else 1)
        if self.epochs:
            shares.append(usage.epochs / self.epochs)
        if self.steps:
            shares.append(usage.steps / self.steps)
        share = max(shares)
        if (start := cooling_from) and start * EARLY_END < 1:
            share = start + (1 - start) * (share / start - 1) / (EARLY_END - 1)
        return min(share, 1.0)

    def __str__(self) -> str:
        limits = {"minutes": self.minutes, "epochs": self.epochs, "steps": self.steps}
        text = " or ".join(f"{value:g} {unit}" for unit, value in limits.items() if value)
        return f"up to {text}" if self.ends_early else text


def rate_factor(step: int, spent: float, schedule: OptimizerSettings) -> float:
    """Up over the budget's first `warmup`, level, then down to 0 over its last `cooldown`."""
    rising = spent / schedule.warmup if schedule.warmup else 1.0
    falling = (1 - spent) / schedule.cooldown if schedule.cooldown else 1.0
    return min(max(rising, (step + 1) / WARMUP_STEPS), falling, 1.0)


def decay_per_step(step: int, spent: float, schedule: OptimizerSettings) -> float:
    """At the full rate. It is spread over the run, so one setting suits a minute and a day."""
    return float(schedule.decay) / max(step / spent if spent else 0, LEAST_STEPS)
