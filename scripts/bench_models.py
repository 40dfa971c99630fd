"""Scores the bundled models on real lines, beside Tesseract and RapidOCR. Needs Linux.

    python scripts/bench_models.py ../shared/data --rapidocr VENV/bin/python

Every program reads the same PNG files on one core. crnn's CER is that of `crnn evaluate`, and the
peers' texts are scored by the same rules. Speeds leave out the start-up.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench_reading import RAPIDOCR, Reader, own_reader, peer_reader, spread
from measuring import CRNN, measure

from crnn.data.dataset import read_dataset
from crnn.evaluation.counts import ErrorCounts
from crnn.text import TextRules


class Lines(NamedTuple):
    folder: str
    model: str = "starter"
    language: str | None = "Latin"
    """Tesseract's. None where it has no model for the material."""
    ignore_case: bool = False


SETS = {
    "print": Lines("open/print/val"),
    "book": Lines("book/val", language="eng"),
    "typewriter": Lines("typewriter/val", language="eng"),
    "fraktur": Lines("fraktur/val", language="frk"),
    "receipts": Lines("open/pages/val/receipts", language="eng", ignore_case=True),
    "handwriting": Lines("open/handwriting/val", "handwriting", language=None),
}


def timed(read: Reader, images: list[Path]) -> tuple[float, list[str]]:
    seconds, texts = read(images)
    return (len(images) - 1) / (seconds - read(images[:1])[0]), texts


def report(name: str, args: argparse.Namespace, scratch: Path) -> str:
    folder, model, language, ignore_case = SETS[name]
    samples = spread(read_dataset(args.data / folder), args.most)
    images = [scratch / f"{number:05}.png" for number in range(len(samples))]
    for sample, image in zip(samples, images, strict=True):
        sample.image.open().save(image)
        image.with_suffix(".gt.txt").write_text(sample.text, encoding="utf-8")

    cells = ["-"] * 4
    if not args.peers_only:
        options = ["--model", model, "--json", *["--ignore-case"] * ignore_case]
        cer = json.loads(measure([*CRNN, "evaluate", scratch, *options]).output)["cer"]
        cells[0] = f"{cer:.2%} ({timed(own_reader(model, 1), images)[0]:.0f})"
    peers = {}
    for column, mode in ((1, "7"), (2, "13")) if language and shutil.which("tesseract") else ():
        peers[column] = peer_reader(["tesseract"], ["-", "-l", language, "--psm", mode], scratch)
    if args.rapidocr:
        peers[3] = peer_reader([args.rapidocr, "-I", "-c", RAPIDOCR], [], scratch)
    rules = TextRules(fold_case=ignore_case).apply
    for column, read in () if args.no_peers else peers.items():
        speed, texts = timed(read, images)
        counts = (
            ErrorCounts.of(rules(s.text), rules(t)) for s, t in zip(samples, texts, strict=True)
        )
        cells[column] = f"{sum(counts, ErrorCounts()).cer:.2%} ({speed:.0f})"
    return f"| `{folder}` | {len(samples)} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--sets", nargs="+", choices=SETS, default=list(SETS))
    add("--rapidocr", metavar="PYTHON", help="of an environment with rapidocr and onnxruntime")
    add("--most", type=int, default=1000, help="lines of a set, evenly spread")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--no-peers", action="store_true")
    only("--peers-only", action="store_true")
    args = parser.parse_args()
    print("| CER (lines a second) | Lines | crnn | Tesseract `--psm 7` | `--psm 13` | RapidOCR |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in args.sets:
        with tempfile.TemporaryDirectory() as scratch:
            print(report(name, args, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
