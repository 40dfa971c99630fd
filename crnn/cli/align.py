"""Find where each symbol and word of a dataset's labels stands in its image.

Prints one JSON object a line. `start` and `end` are columns of the source image.
"""

import argparse

from crnn.cli.dataset_options import add_dataset_arguments, dataset_from
from crnn.cli.model_options import add_model_arguments, recognizer_from
from crnn.cli.progress import read_samples
from crnn.decoding.alignment import align
from crnn.errors import ALL_DONE, SOME_FAILED, CrnnError, tell
from crnn.files.rows import json_text

EXAMPLE = "crnn align lines/val --model runs/mine > positions.jsonl"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> int:
    recognizer, dataset = recognizer_from(args), dataset_from(args)
    placed = 0
    for sample, emissions in read_samples(dataset, recognizer.emissions):
        try:
            transcript = align(emissions, sample.text, recognizer.spec)
        except CrnnError as error:
            tell(f"{sample.id}: cannot be aligned: {error}")
            continue
        row = {"id": sample.id} | transcript.to_json() | transcript.positions.to_json()
        print(json_text(row))
        placed += 1
    return ALL_DONE if placed == len(dataset) else SOME_FAILED
