"""Scores and times `crnn predict` on whole pages, beside Tesseract and RapidOCR. Needs Linux.

    python scripts/bench_pages.py ../shared/data/open/pages/val --lines ../shared/data/book/val \\
        --rapidocr VENV/bin/python

PAGES has the folders `print`, `handwriting` and `receipts`, of images with PAGE XML or ALTO. Every
program gets the images alone, and is scored as by `crnn evaluate --find-lines`. Receipts are
compared in lower case. Times are of whole processes on one core.
"""

import argparse
import csv
import itertools
import json
import os
import random
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pikepdf
from measuring import CRNN, Run, measure
from PIL import Image, ImageOps

from crnn.data.dataset import read_dataset
from crnn.evaluation.counts import ErrorCounts
from crnn.evaluation.pages import PageSummary, count_page, summarize_pages, true_pages
from crnn.images import open_image
from crnn.outputs.pdf.image_page import add_image_page
from crnn.pages.crop import paper
from crnn.pages.layout import TextLine, corners
from crnn.text import TextRules

os.environ["OMP_THREAD_LIMIT"] = "1"  # Tesseract's threads would spin on the one core.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
RAPIDOCR = """
import json, sys
from rapidocr import RapidOCR
threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
reader = RapidOCR(params=threads)
for path in sys.argv[1:]:
    found = reader(path)
    for box, text in zip(found.boxes, found.txts) if found.txts else ():
        print(json.dumps({"path": path, "box": [*box.min(0).tolist(), *box.max(0).tolist()],
                          "text": text}))
"""
A4_AT_300_DPI = 2480, 3508
MOST_DEGREES = 8

Found = dict[str, list[TextLine]]
Reader = Callable[[list[str]], tuple[Run, Found]]


def predict(model: str, *arguments: str | Path, cores: int = 1) -> Run:
    return measure([*CRNN, "predict", *arguments, "--model", model, "--device", "cpu"], cores)


def from_jsonl(run: Run) -> tuple[Run, Found]:
    found: Found = defaultdict(list)
    for row in map(json.loads, run.output.split("\n")[:-1]):
        found[row["path"]].append(TextLine("", corners(row["box"]), text=row["text"]))
    return run, found


def own(model: str, images: list[str]) -> tuple[Run, Found]:
    """Timed with the default output, and scored on the one that has boxes."""
    return predict(model, *images), from_jsonl(predict(model, *images, "--format", "jsonl"))[1]


def rapidocr(python: str, images: list[str]) -> tuple[Run, Found]:
    return from_jsonl(measure([python, "-I", "-c", RAPIDOCR, *images], cores=1))


def tesseract(language: str, scratch: Path, images: list[str]) -> tuple[Run, Found]:
    (scratch / "list.txt").write_text("".join(f"{image}\n" for image in images))
    run = measure(["tesseract", scratch / "list.txt", "-", "-l", language, "tsv"], cores=1)
    rows = csv.DictReader(run.output.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE)
    found: Found = defaultdict(list)
    levels = ("page_num", "block_num", "par_num", "line_num")
    for (page, *_), group in itertools.groupby(rows, lambda row: [row[at] for at in levels]):
        line, *words = group
        if text := " ".join(word["text"] for word in words).strip():
            left, top, width, height = (int(line[at]) for at in ("left", "top", "width", "height"))
            outline = corners((left, top, left + width, top + height))
            found[images[int(page) - 1]].append(TextLine("", outline, text=text))
    return run, found


def scored(read: Reader, folder: Path, most: int | None) -> tuple[PageSummary, Run]:
    truth = dict(itertools.islice(true_pages(read_dataset(folder)).items(), most))
    run, found = read(list(truth))
    rules = TextRules(fold_case=folder.name == "receipts")
    counts = [count_page(lines, found[image], rules.apply) for image, lines in truth.items()]
    return summarize_pages(counts), run


def report_pages(args: argparse.Namespace, scratch: Path) -> None:
    readers: dict[str, Reader] = {"crnn": partial(own, args.model)}
    for language in args.languages if shutil.which("tesseract") else ():
        readers[f"Tesseract `-l {language}`"] = partial(tesseract, language, scratch)
    if args.rapidocr:
        readers["RapidOCR"] = partial(rapidocr, args.rapidocr)
    print(
        "| | Print: CER | Word error | Lines found | Seconds a page | crnn is faster by "
        "| Handwriting: lines found | Boxes a line | Receipts: word error |\n|---|" + "--:|" * 8
    )
    seconds = {}
    for name, read in readers.items():
        printed, run = scored(read, args.pages / "print", args.most)
        read_hand = partial(own, args.handwriting) if name == "crnn" else read
        written, _ = scored(read_hand, args.pages / "handwriting", args.most)
        receipts, _ = scored(read, args.pages / "receipts", args.most)
        seconds[name] = run.seconds / printed.pages
        gain = "" if name == "crnn" else f"{seconds[name] / seconds['crnn']:.1f}x"
        print(
            f"| {name} | {printed.cer:.1%} | {printed.word_error:.1%} | {printed.lines_found:.0%} "
            f"| {seconds[name]:.3f} | {gain} | {written.lines_found:.0%} "
            f"| {written.boxes_per_line:.2f} | {receipts.word_error:.1%} |",
            flush=True,
        )


def turned(image: Image.Image, rng: random.Random) -> Image.Image:
    angle = rng.uniform(-MOST_DEGREES, MOST_DEGREES)
    return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=paper(image))


def with_margins(image: Image.Image, rng: random.Random) -> Image.Image:
    margins = tuple(round(rng.uniform(0.5, 3) * image.height) for _ in range(4))
    return ImageOps.expand(image, margins, paper(image))


def report_crops(args: argparse.Namespace, scratch: Path) -> None:
    samples, rules = list(read_dataset(args.lines)), TextRules()
    changes = {
        "Tight": lambda image, rng: image,
        f"Turned by up to {MOST_DEGREES} degrees": turned,
        "With margins of 0.5 to 3 line heights": with_margins,
    }
    print(f"\n| {len(samples)} lines | CER |\n|---|--:|")
    for name, change in changes.items():
        rng, paths = random.Random(0), [f"{scratch}/{n}.png" for n in range(len(samples))]
        for sample, path in zip(samples, paths, strict=True):
            change(sample.image.open(), rng).save(path, compress_level=1)
        _, found = own(args.model, paths)
        texts = (" ".join(line.text for line in found[path]) for path in paths)
        pairs = zip(samples, texts, strict=True)
        counts = (ErrorCounts.of(rules.apply(s.text), rules.apply(text)) for s, text in pairs)
        print(f"| {name} | {sum(counts, ErrorCounts()).cer:.2%} |", flush=True)


def report_pdf(args: argparse.Namespace, scratch: Path) -> None:
    """Each page has its own copy of an image, as in a real scan."""
    scans, pdf = [], pikepdf.new()
    for number, image in enumerate(true_pages(read_dataset(args.pages / "print"))):
        scans.append(f"{scratch}/scan{number}.jpg")
        enlarged = ImageOps.contain(open_image(image), A4_AT_300_DPI)
        enlarged.save(scans[-1], dpi=(300, 300))
    for scan in itertools.islice(itertools.cycle(scans), args.pdf_pages):
        add_image_page(pdf, scan, 0)
    pdf.save(book := scratch / "book.pdf")
    print(
        f"\n| A PDF of {args.pdf_pages} scans at 300 dpi ({book.stat().st_size / 1e6:.0f} MB), "
        "made searchable | Seconds | CPU seconds | Peak MB | Faster than one core by |\n|---|"
        + "--:|"
        * 4
    )
    runs = []
    for cores in (1, 2)[: len(os.sched_getaffinity(0))]:
        runs.append(run := predict(args.model, book, "-o", scratch / "out.pdf", cores=cores))
        print(
            f"| {cores} core{'s' * (cores > 1)} | {run.seconds:.1f} | {run.cpu_seconds:.1f} "
            f"| {run.megabytes:.0f} | {runs[0].seconds / run.seconds:.2f}x |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("pages", type=Path, metavar="PAGES")
    add("--model", default="starter")
    add("--handwriting", default="handwriting")
    add("--languages", nargs="*", default=["eng", "Latin"], help="Tesseract's")
    add("--rapidocr", metavar="PYTHON", help="of an environment with rapidocr and onnxruntime")
    add("--most", type=int, metavar="N", help="only the first N pages of each folder")
    add(
        "--lines",
        type=Path,
        metavar="FOLDER",
        help="labelled lines, to be turned and given margins",
    )
    add("--pdf-pages", type=int, default=500, metavar="N", help="0 leaves the PDF out")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report_pages(args, Path(scratch))
        if args.lines:
            report_crops(args, Path(scratch))
        if args.pdf_pages:
            report_pdf(args, Path(scratch))


if __name__ == "__main__":
    main()
