"""Validation CER for a budget of wall time, through the training command.

    python scripts/bench_accuracy.py ../shared/data [--only fraktur:1:none ...] [--plot FILE.svg]

All the rows take an hour on a quiet machine. Finished runs in --out are not repeated.
"""

import argparse
import json
import os
import statistics
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from bench_fine_tuning import listed
from measuring import TRAIN, measure

from crnn.data.dataset import read_dataset


class Row(NamedTuple):
    data: str
    minutes: int
    init: str = "none"
    seeds: int = 1
    lines: int | None = None
    """Trains on only the first so many."""

    def __str__(self) -> str:
        return f"{self.data}{self.lines or ''}:{self.minutes}:{self.init}"


ROWS = [
    Row("washington", 1, "auto", lines=50),
    Row("washington", 4, "auto"),
    Row("washington", 4),
    Row("arabic", 1, "auto"),
    Row("arabic", 1),
    Row("arabic", 4),
    Row("typewriter", 2),
    Row("fraktur", 1, seeds=3),
    Row("fraktur", 4, seeds=3),
    Row("fraktur", 15),
]
# kraken 7.1's small network on fraktur, on one core, in batches of one line, with a cosine schedule
# and no augmentation: (CPU-minutes, CER in per cent).
KRAKEN = [(11.6, 3.4), (22.1, 2.24)]


def settings(row: Row, data: Path, folder: Path) -> list[str]:
    experiment, train, val = "lines", data / "train", data / "val"
    if row.data == "washington":
        experiment, train, val = "handwriting", data / "train.txt", data / "valid.txt"
    if row.lines:
        samples = read_dataset(train.resolve())[: row.lines]
        train = listed(samples, folder / f"{row.data}{row.lines}.tsv")
    return [f"+experiment={experiment}", f"dataset.train={train}", f"dataset.val={val}"]


def trained(row: Row, seed: int, data: Path, folder: Path) -> dict[str, float]:
    out = folder / f"{row}:{seed}".replace(":", "-")
    record = out / "measured.json"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        budget = [f"init={row.init}", f"minutes={row.minutes}", f"seed={seed}", f"out={out}"]
        run = measure([*TRAIN, *settings(row, data / row.data, folder), *budget])
        cost = {"wall": run.seconds, "megabytes": run.megabytes}
        record.write_text(json.dumps(json.loads((out / "summary.json").read_text()) | cost))
    return dict(json.loads(record.read_text()))


def plot(curves: dict[str, list[tuple[int, float]]], path: Path) -> None:
    from matplotlib import pyplot, rcParams

    rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(6, 3.2), layout="constrained")
    cores = len(os.sched_getaffinity(0))
    for init, points in curves.items():
        minutes, cers = zip(*points, strict=True)
        axes.plot([cores * each for each in minutes], cers, "o-", label=f"crnn, init={init}")
    axes.plot(*zip(*KRAKEN, strict=True), "s-", label="kraken 7.1, small network")
    axes.set(xlabel="CPU-minutes of training", ylabel="CER on fraktur/val (%)", xlim=0, ylim=0)
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the datasets")
    parser.add_argument("--only", nargs="+", metavar="DATA:MINUTES:INIT")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    print("| Data | `init` | Minutes | CER | Each seed | Epochs | Wall s | Peak MB |")
    print("|---|---|--:|--:|---|--:|--:|--:|")
    curves = defaultdict(list)
    for row in ROWS:
        if args.only and str(row) not in args.only:
            continue
        runs = [trained(row, seed, args.data, args.out) for seed in range(row.seeds)]
        cer = 100 * statistics.median(run["cer"] for run in runs)
        each = ", ".join(f"{100 * run['cer']:.2f}" for run in runs) if row.seeds > 1 else ""
        cost = (f"{max(run[key] for run in runs):,.0f}" for key in ("epochs", "wall", "megabytes"))
        name = f"`{row.data}`" + (f", first {row.lines} lines" if row.lines else "")
        cells = name, row.init, str(row.minutes), f"{cer:.2f}%", each, *cost
        print("|", " | ".join(cells), "|", flush=True)
        if row.data == "fraktur" and not row.lines:
            curves[row.init].append((row.minutes, cer))
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
