"""The settings of a resumed run: those that it stored, changed only in what is given again."""

from pathlib import Path

from crnn.errors import CrnnError
from crnn.training.request import Request
from crnn.training.settings import (
    BUDGET_KEYS,
    REFUSED_TRAINER_KEYS,
    Flat,
    RunSettings,
    is_under,
)


def resumed_settings(
    schema: type[RunSettings], used: Flat, asked: Flat, request: Request, folder: Path
) -> tuple[RunSettings, RunSettings]:
    """What is asked for now, and the same with the run's earlier choices in place of its `auto`s.

    `used` and `asked` are what the folder stored.
    """
    used, before = schema.from_flat(used).flat(), schema.from_flat(used | asked).flat()
    now = schema.from_flat(request.over(before))
    values = now.flat()
    changed = {key for key, value in values.items() if value != before.get(key)}
    open_again = [*schema.BY_MACHINE, *(BUDGET_KEYS if changed & {*BUDGET_KEYS} else ())]
    for key, value in values.items():
        if is_under(key, schema.FIXED):
            is_unknown = key == "experiment" and used[key] is None
            if key in changed and value not in (used.get(key), "auto") and not is_unknown:
                raise CrnnError(
                    f"`{key}` cannot change when a run resumes; leave it out, "
                    f"or start a new run from these weights with init={folder}"
                )
        elif key in changed or is_under(key, open_again):
            continue
        values[key] = used.get(key, value)
    return now, schema.from_flat(values)


def from_format_1(used: Flat, pace: float) -> tuple[Flat, Flat]:
    """It stored its settings as asked, those that it ignored included, and not its rate as used."""
    ignored = [f"trainer.{key}" for key in (*REFUSED_TRAINER_KEYS, "logger")]
    is_rendered, has_val = used.get("dataset.synthetic_share") == 1, used.get("dataset.val")
    ignored += ["dataset.train", "dataset.corrections"] if is_rendered else []
    ignored += ["dataset.val_share"] if has_val or is_rendered else []
    ignored += [] if used.get("dataset.synthetic_share") else ["dataset.synth"]
    kept = {key: value for key, value in used.items() if not is_under(key, ignored)}
    asked = {key: kept[key] for key in ("optimizer.lr", "optimizer.decay")}
    return kept | {key: value * pace for key, value in asked.items()}, asked
