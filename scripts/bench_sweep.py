"""Times every command and public Python call, on an input and on one ten times its size.

    python scripts/bench_sweep.py [--only WORD...] [--inputs FOLDER]

Commands are timed as whole processes, and Python calls without their imports. --only keeps the jobs
whose command or kind of input holds one of the words. The inputs are rendered; --inputs keeps them
for the next time.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sweep_inputs
import sweep_pages
from measuring import CRNN, TRAIN, measure

import crnn
from crnn.images import find_images


class Job(NamedTuple):
    input: str
    command: str
    """`{}` stands for the input, `{out}` for a new path and `@name` for a helper file."""


ONE_STEP = "trainer.max_steps=1 out={out}"
PAGE_FORMATS = ("txt", "page", "alto", "hocr", "pdf")
JOBS = [
    *(Job(kind, "predict {}") for kind in ("lines", "words", "long", "photos", "tree")),
    Job("pages", "predict {} -o {out}/"),
    *(Job(kind, "predict {}") for kind in sweep_pages.WRITERS),
    *(Job("scans", f"predict {{}} --format {kind} -o {{out}}/") for kind in PAGE_FORMATS),
    *(Job(kind, "predict {} --format pdf -o {out}/") for kind in ("pdf", "broadsheet")),
    Job("scans", "predict {} --draw {out}"),
    Job("lines", "predict {} --format jsonl"),
    Job("lines", "predict {} --lm @lm.arpa"),
    Job("lines", "predict {} --lexicon @lexicon.txt"),
    Job("words", "predict {} --lexicon @lexicon.txt --whole-line"),
    Job("words", "predict {} --pattern [A-Za-z]+"),
    Job("lines", "predict {} --model @6600.onnx"),
    Job("lines", "evaluate {} --report {out}.html"),
    Job("lines", "audit {} --report {out}.html"),
    Job("long", "audit {}"),
    Job("lines", "align {}"),
    Job("lines", "tune {} --lm @lm.arpa"),
    Job("lines", "export -o {out}.onnx --int8 --dataset {}"),
    Job("tree", "data list {}"),
    *(Job(kind, "data check {}") for kind in ("lines", "photos")),
    Job("lines", "data preview {} -o {out}.png"),
    Job("pages", "data pack {} -o {out}"),
    *(Job(kind, "data cut {} -o {out}") for kind in ("scans", "broadsheet")),
    Job("scans", "python transcribe"),
    Job("pages", "evaluate {} --find-lines"),
    Job("lines", "lm {} -o {out}.arpa"),
    Job("lines", "synth -o {out} --count {count}"),
    Job("lines", "train dataset.train={} dataset.val={} " + ONE_STEP),
    Job("lines", "train dataset.train={} alphabet.path=@6600.txt " + ONE_STEP),
    Job("pages", "train dataset.train={} " + ONE_STEP),
    Job("lines", "python fit"),
    *(Job("lines", f"python {call}") for call in ("read", "GreedyDecoder", "BeamDecoder")),
    *(Job("lines", f"python {call}") for call in ("ctc_loss", "CTCLoss")),
    Job("", "doctor"),
    Job("", "export -o {out}.onnx"),
    Job("", "import @crnn.pth -o {out}"),
]


def open_editor(folder: Path, out: Path) -> None:
    """From the start of `crnn transcribe` until its page has come."""
    command = [*CRNN, "transcribe", folder, "-o", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            local = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            local.open(server.stdout.readline().strip()).read()
        finally:
            server.terminate()


def python_call(name: str, folder: Path, out: Path) -> Callable[[], object]:
    if name == "transcribe":
        return lambda: open_editor(folder, out)
    if name == "fit":
        import lightning  # noqa: F401  Imports are not timed.

        from crnn.data.dataset import read_dataset

        pairs = [(sample.image.open(), sample.text) for sample in read_dataset(folder)]
        return lambda: crnn.fit(pairs, out=out, trainer={"max_steps": 1})
    images, recognizer = list(find_images(folder)), crnn.load()
    if name == "read":
        return lambda: recognizer.read(images)
    if name.endswith("Decoder"):
        from crnn.data.sample import ImageFile

        lines = [line.log_probs for line in recognizer.emissions(map(ImageFile, images))]
        decoder = getattr(crnn, name)(recognizer.spec.alphabet)
        return lambda: list(map(decoder, lines))
    import torch
    from warpctc_pytorch import CTCLoss

    loss, count = crnn.ctc_loss if name == "ctc_loss" else CTCLoss(), len(images)
    scores = torch.randn(170, count, 90, requires_grad=True)
    targets = np.random.default_rng(0).integers(1, 90, 45 * count), [170] * count, [45] * count
    return lambda: loss(scores, *map(torch.tensor, targets)).backward()


def timed(job: Job, inputs: Path, count: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    data = sweep_inputs.made(inputs, job.input, count) if job.input else ""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        name, *rest = (
            re.sub("@(.*)", lambda found: str(sweep_inputs.helper(inputs, found[1])), word).format(
                data, out=out, count=count
            )
            for word in job.command.split()
        )
        if name == "python":
            run = measure([sys.executable, __file__, "--call", *rest, data, out])
            return float(run.output), run.megabytes
        run = measure([*TRAIN, *rest] if name == "train" else [*CRNN, name, *rest])
        return run.seconds, run.megabytes


def sweep(inputs: Path, only: list[str]) -> None:
    print("| Job | Input | Seconds | At 10x | Peak MB | At 10x |\n|---|---|--:|--:|--:|--:|")
    for job in JOBS:
        if only and not any(word in f"{job.input} {job.command}" for word in only):
            continue
        count, meaning = sweep_inputs.KINDS.get(job.input, (0, ""))
        results = [timed(job, inputs, size) for size in sorted({count, 10 * count})]
        seconds = [f"{seconds:.2f}" for seconds, _ in results] + [""]
        memory = [f"{megabytes:,.0f}" for _, megabytes in results] + [""]
        words = (
            job.command.replace(ONE_STEP, "").replace("@", "").replace("python tr", "tr").split()
        )
        shown = " ".join(word for word in words if "{" not in word and word != "-o")
        cells = f"`{shown}`", f"{count:,} {meaning}" if count else "", *seconds[:2], *memory[:2]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], metavar="WORD")
    parser.add_argument("--inputs", type=Path)
    parser.add_argument("--call", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.call:
        call = python_call(args.call[0], *map(Path, args.call[1:]))
        start = time.perf_counter()
        call()
        print(time.perf_counter() - start)
        return
    with tempfile.TemporaryDirectory() as scratch:
        sweep(args.inputs or Path(scratch), args.only)


if __name__ == "__main__":
    main()
