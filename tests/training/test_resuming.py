import os
import shutil
import signal

import numpy as np
import pytest

from crnn.model.checkpoint import read_checkpoint
from crnn.training.loop.module import Module
from crnn.weights import read_weights
from tests.training.runs import curve, start, summary, train, wait_for, write_words

BUDGET = ["epochs=20", "seed=3", "threads=2", "trainer.log_every_n_steps=1"]


@pytest.fixture(scope="module")
def unbroken(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert train(*settings, *BUDGET, f"out={folder}") == 0
    return folder


def assert_same_run(run, unbroken):
    for read, name in ((read_checkpoint, "last.ckpt"), (read_weights, "model.safetensors")):
        np.testing.assert_equal(read(run / name)[1], read(unbroken / name)[1])
    for tag in ("train/loss", "val/cer"):
        assert curve(run, tag) == curve(unbroken, tag)


def at_step(monkeypatch, step, action):
    training_step = Module.training_step

    def hooked(module, *inputs):
        if module.progress.state.step == step:
            action(module)
        return training_step(module, *inputs)

    monkeypatch.setattr(Module, "training_step", hooked)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_run_ends_as_if_unbroken(
    settings, unbroken, tmp_path, monkeypatch, capsys, number
):
    at_step(monkeypatch, 42, lambda _: signal.raise_signal(number))
    assert train(*settings, *BUDGET, f"out={tmp_path}") == 128 + number
    assert "resume=true" in capsys.readouterr().err
    assert train(f"out={tmp_path}", "resume=true") == 0
    assert "from step 43" in capsys.readouterr().err
    assert_same_run(tmp_path, unbroken)


def test_a_killed_run_ends_as_if_unbroken(settings, unbroken, tmp_path):
    arguments = [*settings, *BUDGET, "save_every=0.1", f"out={tmp_path}"]
    process = start(*arguments, "workers=1")
    wait_for(tmp_path / "last.ckpt", process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not (tmp_path / "summary.json").exists()
    assert train(*arguments, "workers=0", "resume=true") == 0
    assert_same_run(tmp_path, unbroken)


def test_the_best_weights_outlast_a_worse_continuation(unbroken, tmp_path, monkeypatch):
    run = shutil.copytree(unbroken, tmp_path / "run")
    before = summary(unbroken)
    at_step(monkeypatch, before["steps"], lambda module: module.network.head.bias.data[1].add_(99))
    assert train(f"out={run}", "resume=true", "epochs=21") == 0
    after = summary(run)
    assert after["steps"] > before["steps"]
    assert curve(run, "val/cer")[-1][1] > before["cer"]
    assert (after["cer"], after["best_step"]) == (before["cer"], before["best_step"])
    np.testing.assert_equal(*(read_weights(r / "model.safetensors")[1] for r in (run, unbroken)))


def test_a_finished_run_stays_as_it_is(unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    assert train(f"out={run}", "resume=true") == 0
    assert summary(run) == summary(unbroken)
    assert_same_run(run, unbroken)


def test_only_what_is_left_of_the_minutes_is_used(unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    used = summary(run)["seconds"] / 60
    assert train(f"out={run}", "resume=true", "epochs=null", f"minutes={used}") == 0
    assert summary(run)["steps"] == summary(unbroken)["steps"]


def test_another_model_or_dataset_is_refused(unbroken, tmp_path, capsys):
    run, other = shutil.copytree(unbroken, tmp_path / "run"), write_words(tmp_path / "other", 7)
    for setting in ("model=paper", f"dataset.train={other}"):
        assert train(f"out={run}", "resume=true", setting) == 2
        assert f"init={run}" in capsys.readouterr().err
    assert (run / "config.yaml").read_bytes() == (unbroken / "config.yaml").read_bytes()


def test_a_failed_save_is_an_error_and_keeps_the_last_one(settings, tmp_path, monkeypatch, capsys):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    at_step(monkeypatch, 2, lambda _: monkeypatch.setattr(os, "fsync", full_disk))
    assert train(*settings, *BUDGET, "save_every=0", f"out={tmp_path}") == 2
    assert "last.ckpt: No space left" in capsys.readouterr().err
    assert read_checkpoint(tmp_path / "last.ckpt")[1]["convs.0.norm.num_batches_tracked"] == 2
    assert not list(tmp_path.glob(".*"))
