"""`crnn data preview`."""

import argparse

from crnn.cli.data_check import spec_from
from crnn.cli.dataset_options import dataset_from, tell_skipped
from crnn.cli.outputs import outputs_from
from crnn.data.contact_sheet import Tile, contact_sheet
from crnn.data.examples import some_of, to_example
from crnn.data.sample import Skipped
from crnn.errors import CrnnError, tell
from crnn.files import is_stream
from crnn.files.rows import tsv_row
from crnn.reading.sample_lines import sample_line

MAX_COUNT = 500


def preview(args: argparse.Namespace) -> None:
    """Writes the sheet, and prints the id and label that go with each number on it."""
    if not 1 <= args.count <= MAX_COUNT:
        raise CrnnError(f"--count must be from 1 to {MAX_COUNT}, not {args.count}")
    if args.output.suffix.lower() != ".png" and not is_stream(args.output):
        raise CrnnError(f"the sheet is a PNG; name it {args.output.stem}.png")
    outputs = outputs_from(args)
    outputs.check(args.output, "preview")
    dataset = dataset_from(args)
    spec = spec_from(args, dataset)
    shown, lines, skipped = [], [], []
    for sample in some_of(dataset, args.count, args.seed):
        if isinstance(example := to_example(sample, spec, line_of=sample_line), Skipped):
            skipped.append(example)
        else:
            shown.append(sample)
            lines.append(example.line.pixels)
    tell_skipped(skipped)
    if not shown:
        raise CrnnError("none of the chosen samples is usable; `crnn data check` gives all causes")
    versions = [lines]
    if args.augment != "none":
        from crnn.training.data.augment import augment_lines

        versions.append(augment_lines(lines, args.augment, args.seed))
    labels = [spec.text.apply(sample.text) for sample in shown]
    tiles = list(map(Tile, labels, zip(*versions, strict=True)))
    outputs.write_png(args.output, "preview", contact_sheet(tiles))
    for number, (sample, label) in enumerate(zip(shown, labels, strict=True), start=1):
        print(tsv_row((str(number), sample.id, label)), end="")
    tell(f"wrote {args.output}")
