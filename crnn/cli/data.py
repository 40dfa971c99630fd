"""List, check, preview or pack a dataset, or cut one from pages."""

import argparse
import sys
from pathlib import Path

from crnn.cli.data_cut import add_cutting_arguments, run_cut
from crnn.cli.dataset_options import add_dataset_arguments, dataset_from, tell_skipped
from crnn.cli.outputs import add_force_argument
from crnn.errors import ALL_DONE, SOME_FAILED, tell
from crnn.files.rows import tsv_row

EXAMPLE = "crnn data check lines/train --val lines/val"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")

    def action(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        command = actions.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  crnn data {name} {example}",
            formatter_class=parser.formatter_class,
        )
        (add_cutting_arguments if name == "cut" else add_dataset_arguments)(command)
        return command

    action("list", "print id<TAB>label for each sample", "lines/train")

    check = action("check", "open every sample and report on it", "lines/train --val lines/val")
    check.add_argument("--val", nargs="+", type=Path, metavar="DATASET", help="check it too")
    check.add_argument("--json", action="store_true", help="print every finding as JSON")
    _add_spec_arguments(check)

    preview = action("preview", "draw lines as the network sees them", "lines/train -o sheet.png")
    preview.add_argument("-o", "--output", type=Path, default="preview.png", metavar="FILE.png")
    preview.add_argument("--count", type=int, default=16, help="samples to draw (default: 16)")
    preview.add_argument(
        "--augment",
        choices=("none", "print", "handwriting", "scene"),
        default="print",
        help="the distortion shown below each line (default: print)",
    )
    preview.add_argument("--seed", type=int, default=0, help="picks other samples")
    _add_spec_arguments(preview)
    add_force_argument(preview)

    pack = action("pack", "write the samples as an LMDB", "lines/train -o train.lmdb")
    pack.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add_force_argument(pack)

    summary = "write the lines of pages as images, with labels from XML or a transcript"
    action("cut", summary, "scans/ -o cut/")


def _add_spec_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--model", help="use this model's alphabet, text rules and scale")
    choice.add_argument("--alphabet", help="digits, alnum, ascii, latin or a file")


def run(args: argparse.Namespace) -> int:
    if args.action == "list":
        sys.stdout.writelines(tsv_row((each.id, each.text)) for each in dataset_from(args))
        return ALL_DONE
    if args.action == "cut":
        return run_cut(args)
    if args.action == "pack":
        return _pack(args)
    from crnn.cli import data_check, data_preview

    if args.action == "preview":
        data_preview.preview(args)
        return ALL_DONE
    return ALL_DONE if data_check.check(args) else SOME_FAILED


def _pack(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from crnn.data.pack import pack
    from crnn.machine import thread_count

    samples = tqdm(dataset_from(args), unit=" samples", disable=None, leave=False)
    count, skipped = pack(samples, args.output, thread_count(), args.force)
    tell_skipped(skipped)
    tell(f"wrote {count:,} samples to {args.output}")
    return ALL_DONE
