"""What a report says about the command that made it."""

import argparse
from collections.abc import Iterator, Sequence

from crnn.browser.reports import Subject
from crnn.data.dataset import Dataset
from crnn.data.sample import Skipped
from crnn.spec import ModelSpec

_DECODING_OPTIONS = (
    "decoder",
    "beam_width",
    "lm",
    "lm_weight",
    "insertion_bonus",
    "lexicon",
    "pattern",
    "allow",
)


def report_subject(
    args: argparse.Namespace, spec: ModelSpec, dataset: Dataset, skipped: Sequence[Skipped]
) -> Subject:
    conditions = list(_conditions(vars(args), len(dataset.corrections)))
    return Subject(args.model, args.dataset, spec.direction, conditions, skipped)


def _conditions(given: dict[str, object], corrected: int) -> Iterator[str]:
    if given.get("scene_text"):
        yield "With --scene-text, only 0-9 and a-z are compared, in either case."
    elif given.get("ignore_case"):
        yield "With --ignore-case, letter case is not compared."
    if given["corrections"]:
        yield f"Labels replaced by the corrections in {given['corrections']}: {corrected:,}."
    used = [name for name in _DECODING_OPTIONS if given.get(name) is not None]
    if options := " ".join(f"--{name.replace('_', '-')} {given[name]}" for name in used):
        yield f"Decoded with {options}{' --whole-line' * bool(given['whole_line'])}."
