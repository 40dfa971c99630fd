"""Validation CER for a budget of wall time, through the training command, from scratch.

    python scripts/bench_accuracy.py ../shared/data [--only fraktur:1 ...] [--plot FILE.svg]

All the rows take 40 minutes on a quiet machine. Finished runs in --out are not repeated.
"""

import argparse
import json
import os
import statistics
from pathlib import Path

from measuring import TRAIN, measure

# (data, minutes, seeds)
ROWS = [
    ("fraktur", 1, 3),
    ("fraktur", 4, 3),
    ("fraktur", 15, 1),
    ("washington", 4, 1),
    ("arabic", 4, 1),
    ("typewriter", 2, 1),
]
# kraken 7.1's small network on fraktur, on one core: (CPU-minutes, CER in per cent).
KRAKEN = [(10.9, 3.48), (31.6, 1.87)]


def settings(data: Path) -> list[str]:
    if data.name == "washington":
        experiment, train, val = "handwriting", "train.txt", "valid.txt"
    else:
        experiment, train, val = "lines", "train", "val"
    return [
        f"+experiment={experiment}",
        f"dataset.train={data / train}",
        f"dataset.val={data / val}",
    ]


def trained(data: Path, minutes: int, seed: int, folder: Path) -> dict[str, float]:
    out = folder / f"{data.name}-{minutes}-{seed}"
    record = out / "measured.json"
    if not record.exists():
        budget = ["init=none", f"minutes={minutes}", f"seed={seed}", f"out={out}"]
        run = measure([*TRAIN, *settings(data), *budget])
        cost = {"wall": run.seconds, "megabytes": run.megabytes}
        record.write_text(json.dumps(json.loads((out / "summary.json").read_text()) | cost))
    return dict(json.loads(record.read_text()))


def plot(points: list[tuple[int, float]], path: Path) -> None:
    from matplotlib import pyplot, rcParams

    rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(6, 3.2), layout="constrained")
    cores = len(os.sched_getaffinity(0))
    axes.plot(*zip(*((cores * m, cer) for m, cer in points), strict=True), "o-", label="crnn")
    axes.plot(*zip(*KRAKEN, strict=True), "s-", label="kraken 7.1, small network")
    axes.set(xlabel="CPU-minutes of training", ylabel="CER on fraktur/val (%)", xlim=0, ylim=0)
    axes.legend()
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the datasets")
    parser.add_argument("--only", nargs="+", metavar="DATA:MINUTES")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    table = ["| Data | Minutes | CER | Each seed | Wall time | Peak memory |", "|---" * 6 + "|"]
    points = []
    for name, minutes, seeds in ROWS:
        if args.only and f"{name}:{minutes}" not in args.only:
            continue
        runs = [trained(args.data / name, minutes, seed, args.out) for seed in range(seeds)]
        cer = 100 * statistics.median(run["cer"] for run in runs)
        each = ", ".join(f"{100 * run['cer']:.2f}" for run in runs)
        wall, memory = (max(run[key] for run in runs) for key in ("wall", "megabytes"))
        table.append(
            f"| `{name}` | {minutes} | {cer:.2f}% | {each} | {wall:.0f} s | {memory:,.0f} MB |"
        )
        if name == "fraktur":
            points.append((minutes, cer))
    print("\n".join(table))
    if args.plot:
        plot(points, args.plot)


if __name__ == "__main__":
    main()
