"""Small datasets, and the training command as users call it."""

import json
import random
import subprocess
import sys
import time
from unittest import mock

from PIL import Image, ImageDraw, ImageFont
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crnn import train as command

QUICK = ["batch_columns=512", "threads=1", "trainer.accelerator=cpu", "init=none"]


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


def start(*settings, launcher=()):
    """Runs in a process group of its own."""
    arguments = [sys.executable, *launcher, "-m", "crnn.train", *map(str, settings)]
    pipe = subprocess.PIPE
    return subprocess.Popen(arguments, stdout=pipe, stderr=pipe, text=True, start_new_session=True)


def wait_for(path, process, seconds=120):
    deadline = time.monotonic() + seconds
    while not path.exists():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.01)


def summary(run):
    return json.loads((run / "summary.json").read_text())


def events(run):
    return EventAccumulator(str(run / "tensorboard")).Reload()


def curve(run, tag):
    return [(point.step, point.value) for point in events(run).Scalars(tag)]
