import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from crnn.cli.main import main
from crnn.errors import CrnnError
from crnn.model.checkpoint import read_checkpoint
from crnn.training.loop.module import Module
from crnn.training.run_folder import new_folder
from crnn.weights import read_weights
from tests.training.runs import (
    ONE_STEP,
    QUICK,
    TINY,
    curve,
    start,
    summary,
    train,
    wait_for,
    write_words,
)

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
    process.kill()
    process.communicate(
        timeout=30
    )  # The loader's worker holds these pipes for as long as it lives.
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


def test_the_same_command_resumes_and_another_experiment_does_not(settings, tmp_path, capsys):
    command = ["+experiment=handwriting", *settings, *TINY, "optimizer=adamw", "alphabet=digits"]
    command += ["model.image.stretch=1.0", "resume=true", f"out={tmp_path}"]
    for steps in (1, 2):
        assert train(*command, f"trainer.max_steps={steps}") == 0
        assert summary(tmp_path)["steps"] == steps
    assert train("+experiment=words", "resume=true", f"out={tmp_path}") == 2
    assert "`experiment` cannot change" in capsys.readouterr().err


def test_a_model_without_its_checkpoint_is_never_replaced(unbroken, settings, tmp_path, capsys):
    run = shutil.copytree(unbroken, tmp_path / "run")
    (run / "last.ckpt").unlink()
    for command in ([], settings):
        assert train(*command, f"out={run}", "resume=true") == 2
        assert f"init={run}" in capsys.readouterr().err
    for name in ("model.safetensors", "summary.json", "config.yaml"):
        assert (run / name).read_bytes() == (unbroken / name).read_bytes()


@pytest.mark.parametrize("change", ["labels", "decoder"])
def test_a_changed_validation_is_scored_again(run, words, tmp_path, capsys, change):
    out, val = (
        shutil.copytree(run, tmp_path / "run"),
        shutil.copytree(words / "val", tmp_path / "val"),
    )
    for label in val.glob("*.gt.txt") if change == "labels" else []:
        label.write_text(label.read_text() + "33")
    decoder = ["decoder.allow=01"] if change == "decoder" else []
    assert train(f"out={out}", "resume=true", f"dataset.val={val}", *decoder) == 0
    assert "validation has changed" in capsys.readouterr().err
    options = ["--allow", "01"] if decoder else []
    assert main(["evaluate", str(val), "--model", str(out), "--json", *options]) == 0
    assert json.loads(capsys.readouterr().out)["cer"] == summary(out)["cer"] > 0.2


def test_relative_paths_are_found_from_another_folder(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("entries.txt").write_text("0123\n3210\n")
    assert main(["lm", str(words / "train"), "-o", "labels.arpa"]) == 0
    paths = ["dataset=synthetic", "dataset.synth.words=entries.txt", "decoder.lm=labels.arpa"]
    sizes = ["dataset.synthetic_val=2", "dataset.synthetic_epoch=20", "dataset.synth.style=clean"]
    assert train(*QUICK, *ONE_STEP, *paths, *sizes, "workers=0", "out=run") == 0
    monkeypatch.chdir(words)
    assert train(f"out={tmp_path / 'run'}", "resume=true", "trainer.max_steps=2") == 0
    assert summary(tmp_path / "run")["steps"] == 2


def test_a_folder_is_locked_while_a_run_has_it(settings, tmp_path, monkeypatch):
    command, seen = [*settings, *ONE_STEP, "resume=true", f"out={tmp_path}"], []

    def second_job(_):
        process = start(*command)
        seen.extend([process.communicate()[1], process.returncode])

    at_step(monkeypatch, 0, second_job)
    assert train(*command) == 0
    assert "in use by another run" in seen[0]
    assert seen[1] == 2


def test_jobs_that_start_in_the_same_second_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.strftime", lambda _: "now")
    assert len({new_folder() for _ in range(3)}) == 3


@pytest.mark.parametrize("resume", ["false", "true"])
def test_a_run_that_never_saved_can_start_again(settings, tmp_path, monkeypatch, resume):
    def fail(_):
        raise CrnnError("a fault in the first step")

    with monkeypatch.context() as patch:
        at_step(patch, 0, fail)
        assert train(*settings, *ONE_STEP, f"out={tmp_path}") == 2
    again = [] if resume == "true" else [*settings, *ONE_STEP]
    assert train(*again, f"resume={resume}", f"out={tmp_path}") == 0


def test_a_folder_of_the_users_own_is_not_taken_for_a_run(settings, tmp_path):
    (tmp_path / "config.yaml").write_text("mine: 1")
    assert (
        train(*settings, f"out={tmp_path}")
        == train(*settings, f"out={tmp_path}", "resume=true")
        == 2
    )
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("config.yaml", "mine: 1")
    ]


def test_a_killed_worker_is_one_line(settings, tmp_path, monkeypatch, capsys):
    at_step(monkeypatch, 1, lambda _: [child.kill() for child in multiprocessing.active_children()])
    assert train(*settings, *TINY, "workers=1", "epochs=500", f"out={tmp_path}") == 2
    assert "a loader worker was killed" in capsys.readouterr().err.splitlines()[-1]
