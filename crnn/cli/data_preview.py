"""`crnn data preview`."""

import argparse

from crnn.cli.data_check import spec_from
from crnn.cli.dataset_options import dataset_from, tell_skipped
from crnn.data.contact_sheet import Tile, contact_sheet
from crnn.data.examples import some_of, to_example
from crnn.data.sample import Skipped
from crnn.errors import CrnnError, tell
from crnn.files import atomic_write, tsv_field

MAX_COUNT = 500


def preview(args: argparse.Namespace) -> None:
    """Writes the sheet, and prints the id and label that go with each number on it."""
    if not 1 <= args.count <= MAX_COUNT:
        raise CrnnError(f"--count must be from 1 to {MAX_COUNT}, not {args.count}")
    if args.output.suffix.lower() != ".png":
        raise CrnnError(f"the sheet is a PNG; name it {args.output.stem}.png")
    dataset = dataset_from(args)
    spec = spec_from(args, dataset)
    shown, lines, skipped = [], [], []
    for sample in some_of(dataset, args.count, args.seed):
        if isinstance(example := to_example(sample, spec), Skipped):
            skipped.append(example)
        else:
            shown.append(sample)
            lines.append(example.line.pixels)
    tell_skipped(skipped)
    if not shown:
        raise CrnnError("none of the chosen samples is usable; `crnn data check` gives all causes")
    versions = [lines]
    if args.augment != "none":
        from crnn.training.augment import augment_lines

        versions.append(augment_lines(lines, args.augment, args.seed))
    labels = [spec.text.apply(sample.text) for sample in shown]
    with atomic_write(args.output) as file:
        tiles = list(map(Tile, labels, zip(*versions, strict=True)))
        contact_sheet(tiles).save(file, "PNG")
    for number, (sample, label) in enumerate(zip(shown, labels, strict=True), start=1):
        print(number, tsv_field(sample.id), tsv_field(label), sep="\t")
    tell(f"wrote {args.output}")
