"""Training from Python."""

import logging
import os
import re
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hydra import compose, initialize_config_dir
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from PIL import Image

import crnn
from crnn.engines.factory import load_weights
from tests.training.runs import TINY, TINY_CONVS, summary, train, write_words

NETWORK = {"convs": yaml.safe_load(TINY_CONVS.replace(":", ": ")), "recurrent": [{"hidden": 8}]}
SMALL = {"init": "none", "threads": 1, "batch_columns": 512, "model": {"network": NETWORK}}
PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def pairs(folder, convert):
    images = sorted(folder.glob("*.png"))
    return [(convert(path), path.with_suffix(".gt.txt").read_text()) for path in images]


class Tensors(torch.utils.data.Dataset):
    def __init__(self, folder):
        self.pairs = pairs(folder, lambda path: np.array(Image.open(path)))

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, index):
        image, text = self.pairs[index]
        return torch.tensor(image)[None] / 255, text


def weights(run):
    return load_weights(run / "last.ckpt")[1]


def test_paths_and_pairs_train_as_the_command_does(words, settings, tmp_path):
    assert train(*settings, *TINY, "epochs=2", f"out={tmp_path / 'command'}") == 0
    sources = {
        "paths": (words / "train", str(words / "val")),
        "pairs": (Tensors(words / "train"), pairs(words / "val", Image.open)),
    }
    for name, data in sources.items():
        result = crnn.fit(*data, out=tmp_path / name, epochs=2, **SMALL)
        assert (result.path, result.cer) == (tmp_path / name, summary(tmp_path / "command")["cer"])
        np.testing.assert_equal(weights(result.path), weights(tmp_path / "command"))


def process_state():
    loggers = [logging.getLogger(name) for name in ("", "lightning.pytorch", "lightning.fabric")]
    return [
        torch.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),  # noqa: NPY002
        (torch.get_num_threads(), torch.is_grad_enabled(), torch.backends.cudnn.benchmark),
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)],
        [(logger.level, logger.handlers[:], logger.filters[:]) for logger in loggers],
        (dict(os.environ), os.getcwd(), sys.argv[:], warnings.filters[:]),
    ]


@pytest.mark.filterwarnings("ignore:The version_base parameter")
def test_the_host_program_finds_everything_as_it_left_it(words, tmp_path):
    def fit(name, **more):
        return crnn.fit(words / "train", out=tmp_path / name, epochs=1, **SMALL | more)

    with ThreadPoolExecutor(1) as pool:  # Also off the main thread, which alone has signals.
        pool.submit(fit, "first").result()
    (tmp_path / "host.yaml").write_text("mine: 1")
    with initialize_config_dir(str(tmp_path), version_base="1.3"), torch.no_grad():
        before = process_state()
        fit("second", threads=8, workers=1, trainer={"benchmark": True})
        assert process_state() == before
        assert compose("host").mine == 1
        assert compose("host", return_hydra_config=True).hydra.runtime.version_base == "1.3"


class Watcher(Callback):
    def __init__(self):
        self.seen = []

    def on_validation_end(self, trainer, module):
        self.seen.append({name: float(value) for name, value in trainer.callback_metrics.items()})

    def state_dict(self):
        return {"unsafe": Path("anything")}


def test_callbacks_and_loggers_see_the_loss_the_cer_and_the_rate(words, tmp_path):
    watcher, logger = Watcher(), CSVLogger(tmp_path / "logs")
    stopper = EarlyStopping("val/cer", min_delta=9, patience=2)
    callbacks = [watcher, stopper, ModelCheckpoint(tmp_path / "own", monitor="val/cer")]
    options = {"epochs": 500, "trainer": {"val_check_interval": 3, "log_every_n_steps": 1}, **SMALL}
    result = crnn.fit(
        words / "train", None, "lines", tmp_path / "run", callbacks, logger, **options
    )
    names = {"train/loss", "train/learning_rate", "val/cer"}
    assert names <= watcher.seen[-1].keys()
    assert min(seen["val/cer"] for seen in watcher.seen) == result.summary["float32_cer"]
    assert names <= {*Path(logger.log_dir, "metrics.csv").read_text().splitlines()[0].split(",")}
    assert result.summary["steps"] == 9
    assert crnn.load(next((tmp_path / "own").iterdir()))
    assert crnn.load(result.path / "last.ckpt")


def test_callbacks_and_loggers_come_from_configs_too(settings, tmp_path):
    package = "lightning.pytorch"
    callbacks = f"[{{_target_:{package}.callbacks.LearningRateMonitor}}]"
    logger = [f"_target_={package}.loggers.CSVLogger", f"save_dir={tmp_path / 'logs'}"]
    options = [f"trainer.callbacks={callbacks}", *(f"trainer.logger.{item}" for item in logger)]
    options += ["trainer.log_every_n_steps=1", "trainer.max_steps=2", f"out={tmp_path / 'run'}"]
    assert train(*settings, *TINY, *options) == 0
    (table,) = (tmp_path / "logs").glob("*/*/metrics.csv")
    assert {"lr-Muon/pg1", "val/cer"} <= {*table.read_text().splitlines()[0].split(",")}


def test_an_interruption_raises_and_the_run_resumes(words, tmp_path):
    class Interrupter(Callback):
        def on_train_start(self, *_):
            signal.raise_signal(signal.SIGINT)

    data = pairs(words / "train", Image.open)
    with pytest.raises(KeyboardInterrupt):
        crnn.fit(data, out=tmp_path, callbacks=[Interrupter()], epochs=2, **SMALL)
    assert crnn.fit(data, out=tmp_path, resume=True).summary["epochs"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"epoch": 2}, "unknown field `epoch`"),
        ({"optimizer": {"lr": -1}}, "optimizer.lr"),
        ({"model": "huge"}, "small"),
        ({"experiment": "quickstart"}, "renders all its lines"),
        ({"trainer": {"callbacks": [Watcher()]}}, "callbacks="),
        ({"train": []}, "at least one"),
        ({"train": [(np.zeros((9, 9)), 7)]}, r"train\[0\] is not a pair"),
    ],
)
def test_a_fault_is_raised(words, tmp_path, arguments, message):
    with pytest.raises(crnn.CrnnError, match=message):
        crnn.fit(**{"train": words / "train", "out": tmp_path / "run"} | arguments)
    assert not (tmp_path / "run").exists()


class Gradients(Callback):
    """Records the gradient that each step of the optimiser is given."""

    def on_train_start(self, trainer, module):
        self.steps = []
        self.module = module
        trainer.optimizers[0].register_step_post_hook(self.record)

    def record(self, *_):
        grads = [p.grad.flatten() for p in self.module.parameters() if p.grad is not None]
        self.steps.append(torch.cat(grads))


def gradients(words, out, **trainer):
    watcher, trainer = Gradients(), {"precision": "32-true", **trainer}
    options = SMALL | {"optimizer.name": "adamw", "optimizer.lr": 1e-12, "trainer": trainer}
    crnn.fit(words / "train", out=out, callbacks=[watcher], **options)
    return watcher.steps


def test_gradients_are_clipped_and_accumulated(words, tmp_path):
    first, second = gradients(words, tmp_path / "plain", max_steps=2)
    (mean,) = gradients(words, tmp_path / "accumulated", max_steps=2, accumulate_grad_batches=2)
    torch.testing.assert_close(mean, (first + second) / 2)
    (clipped,) = gradients(words, tmp_path / "clipped", max_steps=1, gradient_clip_val=0.01)
    torch.testing.assert_close(clipped, first * 0.01 / first.norm())


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_words(tmp_path / "lines", 12)
    fit, results = crnn.fit, []

    def short(*arguments, **settings):
        settings.pop("minutes", None)
        results.append(fit(*arguments, **settings | {"epochs": 0.1, "threads": 1}))
        return results[-1]

    monkeypatch.setattr(crnn, "fit", short)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S):
        exec(block.replace("range(300)", "range(90)"), names)
    assert [crnn.load(each.path).spec.network.recurrent[0].hidden for each in results][-1] == 64
    images, labels = zip(*names["pairs"][:4], strict=True)
    assert tuple(read.text for read in crnn.load("mine.safetensors").read(images)) == labels
