"""The arguments that every command with a dataset shares."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crnn.data.formats import FORMATS
from crnn.errors import tell

if TYPE_CHECKING:
    from crnn.data.dataset import Dataset
    from crnn.data.sample import Skipped


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset",
        nargs="+",
        type=Path,
        metavar="DATASET",
        help="a folder, a label list, an LMDB, or PAGE or ALTO XML",
    )
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="auto",
        metavar="FORMAT",
        help=f"settles an ambiguous layout: {', '.join(FORMATS)}",
    )
    parser.add_argument("--encoding", default="utf-8", help="of the labels (default: utf-8)")
    parser.add_argument(
        "--corrections",
        type=Path,
        metavar="FILE",
        help="id<TAB>label rows that replace the dataset's labels",
    )


def dataset_from(args: argparse.Namespace) -> "Dataset":
    """Also tells the user what was chosen and what was skipped."""
    from crnn.data.dataset import read_dataset

    dataset = read_dataset(args.dataset, args.format, args.encoding, args.corrections)
    tell_notes(dataset)
    tell_skipped(dataset.skipped)
    return dataset


def tell_notes(dataset: "Dataset") -> None:
    for note in dataset.notes:
        tell(f"note: {note}")


def tell_skipped(skipped: Sequence["Skipped"]) -> None:
    from crnn.data.skipped import summarise

    if skipped:
        tell(f"skipped {len(skipped):,}:\n{summarise(skipped, examples=10)}")
