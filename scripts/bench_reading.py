"""Times `crnn predict` as a whole process beside Tesseract and RapidOCR. Needs Linux.

    python scripts/bench_reading.py ../shared/data/fraktur --model runs/fraktur --language frk

DATA holds labelled `train` and `val` folders. Both are read; the CER is that of `val`.
The model is timed as `predict` would use it, and in float32.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from measuring import CRNN, Run, measure
from sweep_inputs import write_widened

import crnn
from crnn.bundled import find_model
from crnn.data.dataset import read_dataset
from crnn.engines.batching import run_lines
from crnn.evaluation.counts import ErrorCounts
from crnn.images import find_images, open_image
from crnn.lines import prepare
from crnn.text import TextRules

os.environ["OMP_THREAD_LIMIT"] = "1"  # Tesseract's threads would spin on the one core.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
RAPIDOCR = """
import sys
from rapidocr import RapidOCR
threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
reader = RapidOCR(params=threads)
for path in open(sys.argv[1]).read().splitlines():
    print(*reader(path, use_det=False, use_cls=False).txts or (), end="\\f")
"""


Reader = Callable[[Sequence[Path]], tuple[float, list[str]]]


def predict(model: str | Path, paths: Sequence[Path], cores: int = 1) -> Run:
    return measure([*CRNN, "predict", *paths, "--model", model, "--device", "cpu"], cores)


def own_reader(model: str | Path, cores: int) -> Reader:
    def read(images: Sequence[Path]) -> tuple[float, list[str]]:
        run = predict(model, images, cores)
        texts = dict(row.split("\t")[:2] for row in run.output.split("\n")[:-1])
        return run.seconds, [texts.get(str(image), "") for image in images]

    return read


def peer_reader(before: list[str], after: list[str], scratch: Path) -> Reader:
    """A peer takes one list of files, and ends each result with a form feed."""

    def read(images: Sequence[Path]) -> tuple[float, list[str]]:
        (scratch / "list.txt").write_text("".join(f"{image}\n" for image in images))
        run = measure([*before, scratch / "list.txt", *after], cores=1)
        return run.seconds, run.output.split("\f")[: len(images)]

    return read


def spread(items: Sequence, most: int) -> list:
    return list(items)[:: -(-len(items) // most)]


def lines_a_second(read: Reader, images: list[Path], most: int) -> float:
    """A subset is scaled up to all the images, with the start-up paid once."""
    subset = spread(images, most)
    seconds, _ = read(subset)
    if len(subset) < len(images):
        start_up, _ = read(subset[:1])
        seconds = start_up + (seconds - start_up) * (len(images) - 1) / (len(subset) - 1)
    return len(images) / seconds


def cer(read: Reader, samples: Sequence) -> float:
    _, texts = read([Path(sample.image.path) for sample in samples])
    rules = TextRules().apply
    pairs = zip(samples, texts, strict=True)
    return sum((ErrorCounts.of(rules(s.text), rules(t)) for s, t in pairs), ErrorCounts()).cer


def network_milliseconds(model: str | Path, images: list[Path]) -> float:
    recognizer = crnn.load(model, device="cpu")
    lines = [prepare(open_image(image), recognizer.spec.geometry) for image in images]
    times = []
    for _ in range(3):
        start = time.process_time()
        run_lines(recognizer.engine, recognizer.spec, lines)
        times.append(time.process_time() - start)
    return 1000 * min(times) / len(lines)


def peak_megabytes(model: str | Path, images: list[Path], count: int, scratch: Path) -> float:
    folder = scratch / str(count)
    folder.mkdir()
    for index in range(count):
        image = images[index % len(images)]
        (folder / f"{index}{image.suffix}").symlink_to(image.resolve())
    return predict(model, [folder], cores=2).megabytes


def report(args: argparse.Namespace, scratch: Path) -> None:
    images, exact, wide = list(find_images(args.data)), find_model(args.model), scratch / "a.onnx"
    write_widened(wide, args.model, 6600, images)
    own = {
        "crnn": own_reader(args.model, 1),
        "crnn, float32": own_reader(exact, 1),
        "crnn, 6,600 symbols": own_reader(wide, 1),
    }
    if len(os.sched_getaffinity(0)) > 1:
        own["crnn, two cores"] = own_reader(args.model, 2)
    peers = {}
    if shutil.which("tesseract"):
        options = ["-", "-l", args.language, "--psm", "13"]
        peers["Tesseract"] = peer_reader(["tesseract"], options, scratch)
    if args.rapidocr:
        peers["RapidOCR"] = peer_reader([args.rapidocr, "-I", "-c", RAPIDOCR], [], scratch)

    val = read_dataset(args.data / "val")
    print(f"| {len(images):,} lines | Lines a second | crnn is faster by | CER | CER measured on |")
    print("|---|---|---|---|---|")
    speeds = {}
    for name, read in (own | peers).items():
        most = args.peer_lines if name in peers else len(images)
        speeds[name], samples = lines_a_second(read, images, most), spread(val, most)
        gain = f"{speeds['crnn'] / speeds[name]:.1f}x" if name in peers or "6,600" in name else ""
        cells = name, f"{speeds[name]:.0f}", gain, f"{cer(read, samples):.2%}", len(samples)
        print("| {} | {} | {} | {} | {} lines of `val` |".format(*cells), flush=True)

    print("\n| Measure | Result |\n|---|---|")
    for name, paths in {"line": images[:1], "page": args.page}.items():
        if paths:
            cold = statistics.median(predict("starter", paths).seconds for _ in range(5))
            print(f"| One {name} with the starter, from a cold start | {cold:.2f} s |")
    slow, fast = (network_milliseconds(each, spread(images, 128)) for each in (exact, args.model))
    print(f"| The network, float32 and as used | {slow:.2f} and {fast:.2f} ms a line |")
    for count in args.memory:
        megabytes = peak_megabytes(args.model, images, count, scratch)
        print(f"| Peak memory, {count:,} files in one folder | {megabytes:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--model", default="starter")
    add("--language", default="eng", help="Tesseract's")
    add("--rapidocr", metavar="PYTHON", help="of an environment with rapidocr and onnxruntime")
    add("--page", type=Path, nargs=1, metavar="IMAGE", help="to time a cold start on")
    add("--peer-lines", type=int, default=150, help="the most lines that a peer reads")
    add("--memory", type=int, nargs="*", default=[], metavar="FILES", help="such as 10000 100000")
    with tempfile.TemporaryDirectory() as scratch:
        report(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
