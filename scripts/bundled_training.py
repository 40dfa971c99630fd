"""What the scripts that reproduce the bundled models share."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from crnn.bundled import FOLDER

Prepare = Callable[[Path, Path], list[str]]
"""Makes a model's inputs from the data in a folder of its own, and gives the trainer's settings."""
Ship = Callable[[Path, Path, Path], None]
"""From a finished run and its inputs, writes a bundled model's folder."""


def reproduce(name: str, description: str, prepare: Prepare, ship: Ship) -> None:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that docs/models.md describes")
    parser.add_argument("overrides", nargs="*", help="for the trainer, such as minutes=600")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--no-train", action="store_true", help="only prepare the inputs")
    parser.add_argument("--ship", action="store_true", help="then put it into crnn/bundled")
    args = parser.parse_intermixed_args()

    inputs, run = args.runs.resolve() / f"{name}-inputs", args.runs / name
    stored = inputs / "settings.txt"
    if not stored.is_file():  # A run that was stopped goes on with the same inputs.
        shutil.rmtree(inputs, ignore_errors=True)
        inputs.mkdir(parents=True)
        stored.write_text("\n".join(prepare(args.data.resolve(), inputs)), encoding="utf-8")
    if args.no_train:
        return
    settings = [*stored.read_text("utf-8").splitlines(), *args.overrides, f"out={run}"]
    if status := subprocess.call([sys.executable, "-m", "crnn.train", *settings, "resume=true"]):
        sys.exit(status)
    if args.ship:
        ship(run, inputs, FOLDER / name)
