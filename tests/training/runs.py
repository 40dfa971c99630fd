"""Small datasets, and the training command as users call it."""

import json
import os
import random
import subprocess
import sys
import time
from unittest import mock

import yaml
from PIL import Image, ImageDraw, ImageFont
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crnn import train as command

QUICK = ["batch_columns=512", "threads=1", "trainer.accelerator=cpu", "init=none"]
TINY_CONVS = "[{channels:4,stride:[4,2]},{channels:8,stride:[4,2]}]"
TINY = [f"model.network.convs={TINY_CONVS}", "model.network.recurrent=[{hidden:8}]"]
ONE_STEP = [*TINY, "trainer.max_steps=1"]


def write_words(folder, count, symbols="0123", seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    rng, font = random.Random(seed), ImageFont.load_default(24)
    for index in range(count):
        text = "".join(rng.choices(symbols, k=rng.randint(2, 6)))
        image = Image.new("L", (round(font.getlength(text)) + 8 + index % 5, 32), 255)
        ImageDraw.Draw(image).text((4, 1), text, font=font, fill=0)
        image.save(folder / f"{index:03}.png")
        (folder / f"{index:03}.gt.txt").write_text(text, encoding="utf-8")
    return folder


def train(*settings):
    """Runs in this process, and returns the exit status."""
    with mock.patch.object(sys, "argv", ["train", *map(str, settings)]):
        try:
            command.main()
        except SystemExit as exit:
            return exit.code
    return 0


def start(*settings, launcher=(), variables=None):
    """Runs in a process group of its own."""
    arguments = [sys.executable, *launcher, "-m", "crnn.train", *map(str, settings)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | (variables or {})
    return subprocess.Popen(arguments, env=environment, start_new_session=True, **pipes)


def wait_for(path, process, seconds=120):
    deadline = time.monotonic() + seconds
    while not path.exists():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.01)


def summary(run):
    return json.loads((run / "summary.json").read_text())


def stored_settings(run):
    return yaml.safe_load((run / "config.yaml").read_text("utf-8"))


def events(run):
    return EventAccumulator(str(run / "tensorboard")).Reload()


def curve(run, tag):
    return [(point.step, point.value) for point in events(run).Scalars(tag)]
