"""`crnn data check`."""

import argparse
from collections.abc import Sequence

import msgspec
from tqdm import tqdm

from crnn.alphabet import Alphabet, describe_symbol
from crnn.cli.dataset_options import tell_notes
from crnn.data.checks import check_labels
from crnn.data.dataset import Dataset, read_dataset
from crnn.data.examples import fit_stretch
from crnn.data.inspection import Findings, Inspection, Twins, inspect
from crnn.data.sample import Sample, Skipped
from crnn.data.skipped import summarise
from crnn.files import tsv_field
from crnn.files.rows import json_text
from crnn.machine import thread_count
from crnn.model.presets import ModelPreset, read_preset
from crnn.reading.sample_lines import sample_line
from crnn.spec import ModelSpec
from crnn.text import TextRules

_EXAMPLES = 10
_SYMBOLS_AT_EACH_END = 100


def check(args: argparse.Namespace) -> bool:
    """Whether every sample is usable, and no image is in both training and validation."""
    train = read_dataset(args.dataset, args.format, args.encoding, args.corrections)
    val = read_dataset(args.val, args.format, args.encoding) if args.val else None
    spec = spec_from(args, train)
    parts = {"train": _inspect(train, spec)}
    shared: list[Twins] = []
    unseen = ""
    if val:
        # A symbol that training lacks counts as an error in validation; the sample is still used.
        symbols = "".join(check_labels(val, spec.text).symbols)
        alphabet = Alphabet.from_texts([spec.alphabet.symbols, symbols])
        parts["val"] = _inspect(val, msgspec.structs.replace(spec, alphabet=alphabet))
        shared, unseen = parts["train"].shared_with(parts["val"]), spec.alphabet.unknown(symbols)
    findings = {name: part.findings for name, part in parts.items()}
    if args.json:
        report = {**findings, "shared": shared, "unseen_symbols": unseen}
        print(json_text(msgspec.to_builtins(report), indent=2))
    else:
        for name, found in findings.items():
            print(f"[{name}]\n{_describe(found)}\n" if val else _describe(found))
        if val:
            print(_twins("images in both training and validation", shared))
            print("symbols only in validation:", ", ".join(map(describe_symbol, unseen)) or "none")
    return not shared and not any(found.unusable for found in findings.values())


def spec_from(args: argparse.Namespace, samples: Sequence[Sample]) -> ModelSpec:
    """That of the model given, or else what training from scratch would choose."""
    if args.model:
        from crnn.loading import load

        return load(args.model, device="cpu").spec
    labels = check_labels(samples, TextRules())
    if args.alphabet is None:
        alphabet = labels.alphabet if labels.symbols else Alphabet.named("ascii")
    else:
        alphabet = Alphabet.named_or_file(args.alphabet, args.encoding, TextRules())
    model = read_preset("model", "small", ModelPreset)
    spec = ModelSpec(
        alphabet=alphabet,
        direction=labels.direction,
        geometry=model.image,
        network=model.network,
    )
    return fit_stretch(spec, labels.usable, model.frames_per_symbol, sample_line)


def _inspect(dataset: Dataset, spec: ModelSpec) -> Inspection:
    tell_notes(dataset)
    samples = tqdm(dataset, unit=" samples", disable=None, leave=False)
    return inspect(samples, dataset.skipped, spec, thread_count(), sample_line)


def _describe(found: Findings) -> str:
    lines = [f"usable samples: {found.usable:,}", f"unusable samples: {len(found.unusable):,}"]
    if found.unusable:
        lines.append(summarise((Skipped(**row) for row in found.unusable), _EXAMPLES))
    lines.append(_twins("duplicate images", found.duplicates))
    for name, size in found.sizes.items():
        lines.append(f"{name}: {size.least:,} to {size.most:,}, median {size.median:,}")
    counts = [f"{describe_symbol(symbol)} {count:,}" for symbol, count in found.symbols.items()]
    if len(counts) > 2 * _SYMBOLS_AT_EACH_END:
        counts[_SYMBOLS_AT_EACH_END:-_SYMBOLS_AT_EACH_END] = ["... (see --json)"]
    lines.append(f"symbols: {len(found.symbols):,}")
    for start in range(0, len(counts), 4):
        lines.append("  " + "".join(cell.ljust(24) for cell in counts[start : start + 4]).rstrip())
    return "\n".join(lines)


def _twins(title: str, twins: list[Twins]) -> str:
    """Those whose labels differ come first: one of the two is wrong."""
    lines = [f"{title}: {len(twins):,}"]
    for twin in sorted(twins, key=lambda twin: twin.same_label)[:_EXAMPLES]:
        remark = "" if twin.same_label else ", with another label"
        lines.append(tsv_field(f"  {twin.id} is the same as {twin.other}{remark}"))
    return "\n".join(lines)
