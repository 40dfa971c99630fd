"""How a run's `auto` settings follow from its data and from the model that it starts from."""

import math
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from crnn.alphabet import Alphabet
from crnn.data.examples import LineOf, fit_stretch
from crnn.data.sample import Sample
from crnn.spec import ModelSpec
from crnn.training.recognizer.initial import Blueprint, is_same_script
from crnn.training.recognizer.settings import DatasetSettings, RecognizerSettings
from crnn.training.task import Machine

LEAST_PACE = 0.1
SHARD_COLUMNS = 4096
GPU_COLUMNS = 32768
LEAST_STEPS_AN_EPOCH = 8
STEPS_BEFORE_LARGER_BATCHES = 10_000


def choose_rendering(
    data: DatasetSettings, plan: Blueprint, fixed: Alphabet | None, seen: Counter[str]
) -> DatasetSettings:
    """Which lines are rendered beside the real ones, whose symbols are `seen`."""
    if data.synthetic_symbols != "auto" or not data.synthetic_share:
        return data
    has_text = data.synth.corpus or data.synth.words or data.synth.pattern
    symbols = fixed.symbols if fixed else "" if has_text else "".join(sorted(seen))
    if plan.rules.fold_case:
        symbols += "".join(s.upper() for s in symbols if s.upper().lower() == s != s.upper())
    return replace(data, synthetic_symbols=symbols or None)


def choose_alphabet(plan: Blueprint, seen: Counter[str], rendered: str) -> Alphabet:
    """The labels' symbols, and the initial model's unless it is for another script."""
    known = plan.initial.model.spec.alphabet if plan.initial else None
    kept = known.symbols if known and is_same_script(seen, known) else ""
    others = (plan.rules.apply(symbol) or " " for symbol in kept + rendered)
    return Alphabet.from_texts([*seen, *others])


def choose_scale(
    plan: Blueprint, spec: ModelSpec, samples: Sequence[Sample], line_of: LineOf
) -> ModelSpec:
    return fit_stretch(spec, samples, plan.model.frames_per_symbol, line_of)


def choose_schedule(
    settings: RecognizerSettings, epoch_size: int, starting_cer: float | None
) -> RecognizerSettings:
    """The budget and the rate. `starting_cer` is of the initial weights at the chosen scale."""
    # A model that already reads well has more to forget than to learn, so it moves less.
    pace = 1.0 if starting_cer is None else min(max(math.sqrt(starting_cer), LEAST_PACE), 1.0)
    # Small sets need many passes and large ones few: lines seen grow as the square root.
    epochs = max(round(1500 / math.sqrt(epoch_size)), 3)
    return replace(settings, optimizer=settings.optimizer.resolved(pace)).with_budget(epochs)


def choose_batch(
    settings: RecognizerSettings, machine: Machine, epoch_size: int, line_width: float
) -> RecognizerSettings:
    """Large batches learn less from an epoch, so a GPU gets them only where steps abound."""
    if settings.batch_columns != "auto":
        lines = None if settings.batch_lines == "auto" else settings.batch_lines
        return replace(settings, batch_lines=lines)
    own_lines = epoch_size // machine.ranks
    columns = SHARD_COLUMNS * machine.shards
    if machine.device.type != "cpu":
        epochs = settings.epochs or settings.limit("max_epochs") or math.inf
        affordable = epochs * own_lines * line_width / STEPS_BEFORE_LARGER_BATCHES
        columns = max(int(min(affordable, GPU_COLUMNS)), SHARD_COLUMNS)
    most = max(own_lines // LEAST_STEPS_AN_EPOCH, 1)
    lines = most if settings.batch_lines == "auto" else settings.batch_lines
    return replace(settings, batch_columns=columns, batch_lines=lines)
