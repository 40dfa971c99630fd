"""Times listing large datasets, and the start of training on a large LMDB.

    python scripts/bench_data.py [--pairs 100000] [--rows 1000000] [--no-training]

Each command runs as a user would run it, on a dataset and on one a tenth of its size. The datasets
are made in a temporary folder and take about 2 GB. Memory is read from /proc, so this needs Linux.
"""

import argparse
import io
import os
import random
import string
import tempfile
from pathlib import Path

import lmdb
from measuring import CRNN, TRAIN, measure
from PIL import Image, ImageDraw

LIST = [*CRNN, "data", "list"]
ONE_STEP = [*TRAIN, "+experiment=words", "trainer.max_steps=1"]


def rendered_words(count=1000):
    rng = random.Random(0)
    words = []
    for _ in range(count):
        word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 10)))
        image = Image.new("1", (12 * len(word), 32), 1)
        ImageDraw.Draw(image).text((2, 4), word, font_size=20)
        image.save(buffer := io.BytesIO(), "PNG")
        words.append((word, buffer.getvalue()))
    return words


def write_pairs(folder, count, words):
    """Also lists the images in a TSV file beside the folder."""
    with folder.with_suffix(".tsv").open("w") as listing:
        for number in range(count):
            word, image = words[number % len(words)]
            stem = f"{folder}/{number // 1000}/{number}"
            os.makedirs(os.path.dirname(stem), exist_ok=True)
            Path(f"{stem}.png").write_bytes(image)
            Path(f"{stem}.gt.txt").write_text(word + "\n")
            listing.write(f"{os.path.relpath(stem, folder.parent)}.png\t{word}\n")


def write_lmdb(folder, count, words):
    with lmdb.open(str(folder), 1 << 34) as database, database.begin(write=True) as rows:
        for number in range(1, count + 1):
            rows.put(b"image-%09d" % number, words[number % len(words)][1], append=True)
        for number in range(1, count + 1):
            rows.put(b"label-%09d" % number, words[number % len(words)][0].encode(), append=True)
        rows.put(b"num-samples", b"%d" % count)


def report(job, commands):
    """`commands` maps the two sizes to their commands."""
    walls = []
    for size, command in commands.items():
        wall, cpu, peak, *_ = measure(command)
        walls.append(wall)
        growth = f"{wall / walls[0]:.1f}x" if len(walls) > 1 else ""
        cells = job, f"{size:,}", f"{wall:.2f}", f"{cpu:.2f}", f"{peak:,.0f}", growth
        print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=100_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--no-training", action="store_true")
    args = parser.parse_args()
    words = rendered_words()
    with tempfile.TemporaryDirectory() as scratch:
        pairs = {size: Path(scratch, f"pairs{size}") for size in (args.pairs // 10, args.pairs)}
        databases = {size: Path(scratch, f"lmdb{size}") for size in (args.rows // 10, args.rows)}
        for size, folder in pairs.items():
            write_pairs(folder, size, words)
        for size, folder in databases.items():
            write_lmdb(folder, size, words)
        print("| Job | Samples | Wall s | CPU s | Peak MB | Growth |")
        print("|---|--:|--:|--:|--:|--:|")
        report("List `.gt.txt` pairs", {size: [*LIST, at] for size, at in pairs.items()})
        report("List a TSV file", {size: [*LIST, f"{at}.tsv"] for size, at in pairs.items()})
        report("List an LMDB", {size: [*LIST, at] for size, at in databases.items()})
        if not args.no_training:
            commands = {
                size: [*ONE_STEP, f"dataset.train={at}", f"out={at}-run"]
                for size, at in databases.items()
            }
            report("Train one step on an LMDB, validate and save", commands)


if __name__ == "__main__":
    main()
