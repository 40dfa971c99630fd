"""Checks of training and reading on one device. `check_gpu.py` runs each in a process of its own.

    python scripts/check_gpu_runs.py CHECK FOLDER [--device cpu] [--scale 0.1]

A check prints its figures, and fails with an exception.
"""

import argparse
import resource
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from lightning.pytorch import Callback

import crnn

HIGHEST_CER = 0.2
MOST_GROWTH_MB = 200


def fit(args, name, steps=None, callbacks=(), device=None, trainer=None, **settings):
    trainer = {"accelerator": device or args.device, **(trainer or {})}
    trainer |= {"max_steps": max(round(steps * args.scale), 4)} if steps else {}
    out = args.folder / f"{args.check}-{name}"
    settings = {"init": "none", "trainer": trainer, **settings}
    return crnn.fit(args.folder / "lines", out=out, callbacks=callbacks, **settings)


def lines(args):
    """Renders what the other checks train on."""
    count = str(max(round(4000 * args.scale), 40))
    synth = ["synth", "-o", args.folder / "lines", "--count", count, "--style", "clean"]
    subprocess.run([sys.executable, "-m", "crnn", *synth], check=True)


def reading(args):
    images = sorted((args.folder / "lines").rglob("*.png"))
    weights = Path(crnn.__file__).parent / "bundled" / "starter" / "model.safetensors"
    texts = []
    for device in ("cpu", args.device):
        recognizer = crnn.load(weights, device=device)
        began = time.monotonic()
        texts.append([read.text for read in recognizer.read(images, layout="line")])
        print(f"{device}: {len(images) / (time.monotonic() - began):,.0f} lines a second")
    different = sum(ours != theirs for ours, theirs in zip(*texts, strict=True))
    assert different <= len(images) / 1000, f"{different} lines read differently"


def accuracy(args):
    """The same epochs must give at least the CPU's accuracy, within the noise between seeds."""
    cpu = fit(args, "cpu", device="cpu", epochs=2).cer
    ours = fit(args, "device", epochs=2).cer
    print(f"CER after two epochs: {cpu:.2%} on the CPU, {ours:.2%} on {args.device}")
    assert ours <= 1.15 * cpu + 0.001


def resuming(args):
    class Stopper(Callback):
        def on_train_batch_end(self, trainer, *_):
            if trainer.global_step == max(round(400 * args.scale), 1):
                signal.raise_signal(signal.SIGTERM)

    whole = fit(args, "whole", 1000)
    try:
        fit(args, "broken", 1000, [Stopper()])
    except KeyboardInterrupt:
        resumed = fit(args, "broken", 1000, resume=True)
    else:
        raise AssertionError("the signal did not stop the run")
    print(f"CER {whole.cer:.2%} unbroken, {resumed.cer:.2%} resumed")
    assert resumed.summary["steps"] == whole.summary["steps"]
    assert abs(resumed.cer - whole.cer) <= 0.002 + 0.25 * whole.cer  # A GPU's sums vary.


def float16(args):
    trainer = {"precision": "16-mixed", "gradient_clip_val": 5}
    cer = fit(args, "run", 1000, trainer=trainer, batch_columns=8192).cer
    assert cer <= HIGHEST_CER, f"CER {cer:.2%}"


def memory(args):
    peaks = []

    class Meter(Callback):
        def on_validation_end(self, *_):
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)

    interval = max(round(50 * args.scale), 1)
    fit(args, "run", 3000, [Meter()], trainer={"val_check_interval": interval})
    growth = peaks[-1] - peaks[len(peaks) // 3]
    print(f"host memory: {peaks[-1]:,.0f} MB, {growth:,.0f} of it in the last two thirds")
    assert growth <= MOST_GROWTH_MB


def speed(args):
    class Clock(Callback):
        def __init__(self):
            self.marks = []

        def on_train_batch_end(self, trainer, module, outputs, step, index):
            self.marks.append((time.monotonic(), step.batch.samples))

    print("| Model | Lines a second | Lines a batch |\n|---|--:|--:|")
    for model in ("small", "base"):
        clock = Clock()
        fit(args, model, 400, [clock], trainer={"val_check_interval": 10**6}, model=model)
        times, counts = zip(*clock.marks[len(clock.marks) // 2 :], strict=True)
        rate = sum(counts[1:]) / (times[-1] - times[0])
        print(f"| {model} | {rate:,.0f} | {statistics.median(counts):.0f} |")


CHECKS = {f.__name__: f for f in (lines, reading, accuracy, resuming, float16, memory, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--scale", type=float, default=1.0, help="of the lines and the steps")
    arguments = parser.parse_args()
    CHECKS[arguments.check](arguments)
