"""What a few lines gain on their own document and lose on another, through the commands.

    python scripts/bench_fine_tuning.py ../shared/data [KEY=VALUE ...] [--lines 20 50] [--only NAME]

A run gets a document's first lines and no option. It is scored on the lines that follow the
largest such set, and on book/val. Finished runs in --out are not repeated.
"""

import argparse
import json
import statistics
from collections.abc import Sequence
from pathlib import Path

from measuring import CRNN, TRAIN, measure

from crnn.data.dataset import read_dataset
from crnn.data.sample import Sample

KINDS = {"print": ("lines", "starter"), "handwriting": ("handwriting", "handwriting")}
"""Each folder's experiment, and the bundled model that reads it without training."""
FIRST_SCORED = 50


def listed(samples: Sequence[Sample], path: Path) -> Path:
    """Writes a label list for samples that are image files."""
    rows = (f"{sample.image.path}\t{sample.text}\n" for sample in samples)  # type: ignore[attr-defined]
    path.write_text("".join(rows), encoding="utf-8")
    return path


def cer(data: Path, model: str | Path) -> float:
    """In per cent."""
    run = measure([*CRNN, "evaluate", data, "--model", model, "--json"])
    return 100 * float(json.loads(run.output)["cer"])


def tuned(
    train: Path, scored: Path, other: Path, settings: Sequence[str], cores: int | None
) -> dict[str, float]:
    out = train.with_suffix("")
    record = out / "measured.json"
    if not record.exists():
        run = measure([*TRAIN, *settings, f"dataset.train={train}", f"out={out}"], cores)
        figures = {"cer": cer(scored, out), "other": cer(other, out), "wall": run.seconds}
        record.write_text(json.dumps(figures))
    return dict(json.loads(record.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the datasets")
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE", help="for every run")
    parser.add_argument("--lines", nargs="+", type=int, default=[20, 50])
    parser.add_argument("--only", nargs="+", metavar="DOCUMENT")
    parser.add_argument("--cores", type=int, help="default: all")
    parser.add_argument("--out", type=Path, default=Path("runs/fine-tuning"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    book = args.data / "book" / "val"
    book_before = cer(book, "starter")

    sizes = "".join(f" {lines} lines | `book` |" for lines in args.lines)
    print(f"| Document | Bundled |{sizes} Wall s |")
    print("|---|--:|" + "--:|--:|" * len(args.lines) + "--:|")
    gains: dict[int, list[float]] = {lines: [] for lines in args.lines}
    for kind, (experiment, bundled) in KINDS.items():
        for folder in sorted((args.data.resolve() / "open" / "documents" / kind).iterdir()):
            samples = list(read_dataset(folder))
            rest = samples[max(FIRST_SCORED, *args.lines) :]
            if not rest or (args.only and folder.name not in args.only):
                continue
            scored = listed(rest, args.out / f"{folder.name}-scored.tsv")
            before, seconds = cer(scored, bundled), 0.0
            cells = [f"`{folder.name}`, {kind}", f"{before:.2f}%"]
            for lines in args.lines:
                train = listed(samples[:lines], args.out / f"{folder.name}-{lines}.tsv")
                settings = [f"+experiment={experiment}", *args.settings]
                run = tuned(train, scored, book, settings, args.cores)
                gains[lines].append(1 - run["cer"] / before)
                seconds = max(seconds, run["wall"])
                rise = f"{run['other'] - book_before:+.2f}" if kind == "print" else ""
                cells += [f"{run['cer']:.2f}%", rise]
            print("|", " | ".join(cells), f"| {seconds:.0f} |", flush=True)
    means = "".join(f" {statistics.fmean(each):.0%} | |" for each in gains.values() if each)
    print(f"| Errors removed, mean | |{means} |")


if __name__ == "__main__":
    main()
