"""How a run's `auto` settings follow from its data and from the model that it starts from."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeGuard

from msgspec.structs import replace

from crnn.alphabet import Alphabet
from crnn.text import TextRules
from crnn.training.recognizer.initial import Blueprint, is_same_script
from crnn.training.recognizer.settings import DatasetSettings, ModelSettings, RecognizerSettings
from crnn.training.recognizer.trial import OTHER_SCRIPT, Trial
from crnn.training.settings import OptimizerSettings, chosen
from crnn.training.task import DataFacts, Machine, Model

READS_WELL = 0.1
UNFAMILIAR = 0.6
"""From this CER on, a model learns the lines as it would another script: at full length."""
FAR_BETTER = 2 / 3

LEAST_PACE = 0.1
ANCHORED_PACE = 0.3
FEW_ERRORS = 400
LEAST_CAUTION = 0.1
FULL_PULL = 0.009
FULL_BLEND = 0.3
HANDFUL = 18
"""With fewer lines the blend grows, up to twice as much."""

FEW_LINES = 200
LINES_FOR_ONE = 1500.0
COLUMNS_FOR_ONE = 130_000
"""Budgets for a set of one line: from scratch, and for a model that is familiar with it."""
MOST_FAMILIAR_EPOCHS = 50

SHARD_COLUMNS = 4096
GPU_COLUMNS = 32768
LEAST_STEPS_AN_EPOCH = 8
LEAST_ANCHORED_LINES = 6
"""In a batch. The statistics of fewer are too far from those that the model was trained with."""
STEPS_BEFORE_LARGER_BATCHES = 10_000


def choose_rendering(
    data: DatasetSettings, rules: TextRules, fixed: Alphabet | None, seen: Counter[str]
) -> DatasetSettings:
    """Which lines are rendered beside the real ones, whose symbols are `seen`."""
    if data.synthetic_symbols != "auto" or not data.synthetic_share:
        return data
    has_text = data.synth.corpus or data.synth.words or data.synth.pattern
    symbols = fixed.symbols if fixed else "" if has_text else "".join(sorted(seen))
    if rules.fold_case:
        symbols += "".join(s.upper() for s in symbols if s.upper().lower() == s != s.upper())
    return replace(data, synthetic_symbols=symbols or None)


def choose_alphabet(plan: Blueprint, seen: Counter[str], rendered: str) -> Alphabet:
    """The labels' symbols, and the initial model's unless it is for another script."""
    known = plan.initial.model.spec.alphabet if plan.initial else None
    kept = known.symbols if known and is_same_script(seen, known) else ""
    others = (plan.rules.apply(symbol) or " " for symbol in kept + rendered)
    return Alphabet.from_texts([*seen, *others])


def choose_start(
    plans: Sequence[Blueprint], seen: Counter[str], tried: Callable[[Model], Trial]
) -> tuple[Blueprint, Trial | None]:
    """The first plan, unless its model reads the lines badly and another's far better."""
    first = plans[0]
    if first.initial is None:
        return first, None

    def trial_of(model: Model) -> Trial:
        return tried(model) if is_same_script(seen, model.spec.alphabet) else OTHER_SCRIPT

    trial = trial_of(first.initial.model)
    for other in plans[1:]:
        if other.initial and trial.cer > READS_WELL:
            rival = trial_of(other.initial.model)
            if rival.cer < min(FAR_BETTER * trial.cer, UNFAMILIAR):
                return other, rival
    return first, trial


def is_familiar(trial: Trial | None) -> TypeGuard[Trial]:
    return trial is not None and trial.cer < UNFAMILIAR


def choose_scale(asked: ModelSettings, plan: Blueprint, trial: Trial | None) -> Blueprint:
    """A model forgets at another scale, so one that reads well is stretched only to fit labels."""
    if not (plan.initial and is_familiar(trial)):
        return plan
    model, own = plan.model, plan.initial.model.spec.geometry.stretch
    image = (
        replace(model.image, stretch=own) if asked.image.get("stretch") == "auto" else model.image
    )
    room = chosen(asked.frames_per_symbol, model.frames_per_symbol * (trial.cer > READS_WELL))
    return plan._replace(model=replace(model, image=image, frames_per_symbol=room))


def choose_optimizer(
    asked: OptimizerSettings, epoch_size: int, trial: Trial | None
) -> OptimizerSettings:
    if trial is None:
        return asked.resolved()
    # A model that already reads well has more to forget than to learn, so it moves less.
    pace = min(max(math.sqrt(trial.cer), LEAST_PACE), 1.0)
    # Its errors are what the lines can teach it. With few, it must rely on what it knew.
    caution = min(FEW_ERRORS / max(trial.errors, epoch_size), 1.0)
    if caution < LEAST_CAUTION or not is_familiar(trial):
        return asked.resolved(pace)
    blend = FULL_BLEND * caution * min(max(HANDFUL / epoch_size, 1), 2)
    asked = replace(
        asked, pull=chosen(asked.pull, FULL_PULL * caution), blend=chosen(asked.blend, blend)
    )
    return asked.resolved(pace + caution * (ANCHORED_PACE - pace), caution)


def choose_budget(
    settings: RecognizerSettings, data: DataFacts, line_width: float | None
) -> RecognizerSettings:
    """`line_width` is the training lines' mean, if the initial model is familiar with them."""
    # Small sets need many passes and large ones few: lines seen grow as the square root.
    size = data.epoch_size
    epochs = LINES_FOR_ONE / math.sqrt(size)
    if line_width:
        # In columns, so that wide lines take no longer. Larger sets grow into the full budget.
        columns = COLUMNS_FOR_ONE * math.sqrt(size) * max(size / FEW_LINES, 1) ** 0.75
        epochs = min(epochs, columns / (size * line_width), MOST_FAMILIAR_EPOCHS)
    if settings.init != "none" and not data.is_telling:
        settings = replace(settings, stop_early=chosen(settings.stop_early, False))
    return settings.with_budget(max(round(epochs), 3))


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
    least = LEAST_ANCHORED_LINES if settings.optimizer.is_anchored else 1
    most = max(own_lines // LEAST_STEPS_AN_EPOCH, least)
    lines = most if settings.batch_lines == "auto" else settings.batch_lines
    return replace(settings, batch_columns=columns, batch_lines=lines)
