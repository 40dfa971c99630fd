import math
import shutil

import numpy as np
import pytest
import torch
from msgspec.structs import replace

import crnn
from crnn import bundled
from crnn.training.loop.anchor import Anchor
from crnn.training.recognizer.recipe import choose_optimizer
from crnn.training.recognizer.trial import OTHER_SCRIPT, Trial, stand_ins
from crnn.training.settings import OptimizerSettings
from crnn.weights import read_weights, write_weights
from tests.models import random_model
from tests.training.runs import QUICK, curve, stored_settings, summary, train, write_words

AUTOMATIC = OptimizerSettings("muon", "auto", "auto", 0.03, 0.97, "auto", "auto")


@pytest.fixture
def few(run, tmp_path):
    """Fine-tunes the model of `run` on twelve other words."""
    data = write_words(tmp_path / "data", 12, seed=5)

    def tune(name, *more):
        paths = [f"dataset.train={data}", f"init={run}", f"out={tmp_path / name}"]
        assert train(*QUICK, *paths, *more) == 0
        return tmp_path / name

    return tune


def latest(run):
    state = torch.load(run / "last.ckpt", weights_only=True)["state_dict"]
    return {name.removeprefix("network."): value.numpy() for name, value in state.items()}


def test_only_a_set_with_little_to_teach_is_anchored():
    def pull(lines, cer):
        return choose_optimizer(AUTOMATIC, lines, Trial(cer, cer * lines * 50, {})).pull

    assert pull(20, 0.02) == pull(200, 0.02) > pull(200, 0.2) > 0
    assert pull(20_000, 0.0) == pull(600, 0.3) == pull(20, 0.8) == 0
    assert choose_optimizer(AUTOMATIC, 20, OTHER_SCRIPT) == choose_optimizer(AUTOMATIC, 20, None)


def test_the_pull_follows_the_rate():
    layer = torch.nn.Linear(2, 2)
    start = layer.weight.detach().clone()
    anchor = Anchor(layer, replace(AUTOMATIC, lr=0.1, pull=0.5, blend=0.0))
    layer.weight.data += 1
    anchor.pull(0.05)
    torch.testing.assert_close(layer.weight.detach(), start + 0.75)


def test_few_lines_keep_the_scale_and_save_the_last_weights_blended(few, run):
    out = few("tuned", "trainer.max_steps=8", "trainer.val_check_interval=2")
    stored = stored_settings(out)
    assert stored["optimizer"]["pull"] > 0
    assert stored["model"]["frames_per_symbol"] == 0
    (spec, start), (tuned_spec, saved) = (read_weights(r / "model.safetensors") for r in (run, out))
    assert tuned_spec.geometry == spec.geometry
    assert summary(out)["best_step"] == 8
    share, last = stored["optimizer"]["blend"], latest(out)
    for name in ("head.weight", "convs.0.norm.running_mean"):
        assert share > 0
        assert not np.allclose(last[name], start[name])
        expected = share * start[name] + (1 - share) * last[name]
        np.testing.assert_allclose(saved[name], expected, atol=1e-5)


def test_a_typed_pull_and_scale_are_honoured(few, run):
    spec, start = read_weights(run / "model.safetensors")
    limits = ["trainer.max_steps=12", "optimizer.blend=0"]
    free = few("free", *limits, "optimizer.pull=0", "model.frames_per_symbol=9")
    held = few("held", *limits, "optimizer.pull=0.9")
    drift = [np.abs(latest(r)["head.weight"] - start["head.weight"]).sum() for r in (free, held)]
    assert drift[0] > 2 * drift[1]
    assert stored_settings(free)["model"]["image"]["stretch"] > spec.geometry.stretch


def test_a_pull_needs_an_initial_model(settings, tmp_path, capsys):
    assert train(*settings, "optimizer.pull=0.1", f"out={tmp_path}") == 2
    assert "need an initial model" in capsys.readouterr().err


def test_a_resumed_run_keeps_its_anchor(few, run):
    out = few("tuned", "trainer.max_steps=2")
    assert train(f"out={out}", "resume=true", "trainer.max_steps=4") == 0
    anchor = torch.load(out / "last.ckpt", weights_only=True)["anchor"]
    start = read_weights(run / "model.safetensors")[1]
    np.testing.assert_equal(anchor["head.weight"].numpy(), start["head.weight"])


def test_a_lucky_score_on_few_lines_does_not_pick_the_weights(few, monkeypatch):
    from crnn.training.recognizer import validation

    # The initial model's, four validations, and then those of the export.
    scores, assess = [0.2, 0.05, 0.1, 0.15, 0.3], validation.assess

    def scripted(*arguments):
        assessment = assess(*arguments)
        assessment.metrics["cer"] = scores.pop(0) if scores else math.inf
        return assessment

    monkeypatch.setattr(validation, "assess", scripted)
    out = few("tuned", "trainer.max_steps=4", "trainer.val_check_interval=1")
    assert [step for step, _ in curve(out, "val/cer")] == [0, 1, 2, 3, 4]
    assert (summary(out)["best_step"], summary(out)["cer"]) == (3, 0.15)


def test_a_stand_in_is_what_is_most_often_read_for_a_new_symbol():
    labels, readings = ["ſo ſoon", "aſk", "ꝗ"], ["fo foon", "alk", ""]
    assert stand_ins(labels, readings, "afklno ") == {"ſ": "f"}


def test_a_new_symbol_is_learned_from_a_few_examples(few, words, tmp_path):
    for label in (tmp_path / "data").glob("*.gt.txt"):
        label.write_text(label.read_text().replace("0", "°"), encoding="utf-8")
    out = few("tuned", "trainer.max_steps=40")
    images = sorted((words / "val").glob("*.png"))
    read = "".join(reading.text for reading in crnn.load(out).read(images))
    truth = "".join(image.with_suffix(".gt.txt").read_text() for image in images)
    assert read.count("°") >= 0.8 * truth.count("0")


@pytest.mark.parametrize("reader", ["starter", "handwriting"])
def test_the_bundled_model_that_reads_the_lines_is_taken(
    reader, run, settings, tmp_path, monkeypatch
):
    for name in ("starter", "handwriting"):
        (tmp_path / name).mkdir()
        write_weights(tmp_path / name / "model.safetensors", *random_model("0123"))
    shutil.copy(run / "model.safetensors", tmp_path / reader)
    monkeypatch.setattr(bundled, "FOLDER", tmp_path)
    limits = ["init=auto", "trainer.max_steps=1", f"out={tmp_path / 'out' / 'run'}"]
    assert train("+experiment=lines", *settings, *limits) == 0
    assert stored_settings(tmp_path / "out" / "run")["init"] == reader


def test_another_script_takes_only_the_kernels_at_a_new_size(run, tmp_path):
    spec, start = read_weights(run / "model.safetensors")
    large = {name: value * 50 if "conv." in name else value for name, value in start.items()}
    write_weights(tmp_path / "large.safetensors", spec, large)
    data, out = write_words(tmp_path / "data", 8, symbols="abc"), tmp_path / "run"
    paths = [f"dataset.train={data}", f"init={tmp_path / 'large.safetensors'}", f"out={out}"]
    assert train(*QUICK, *paths, "trainer.max_steps=1", "optimizer.lr=1e-9") == 0
    assert stored_settings(out)["optimizer"]["pull"] == 0

    def likeness(name):
        return np.corrcoef(start[name].ravel(), latest(out)[name].ravel())[0, 1]

    kernel = "convs.2.conv.weight"
    assert likeness(kernel) > 0.999
    assert np.linalg.norm(latest(out)[kernel]) < 1.1 * np.linalg.norm(start[kernel])
    assert not latest(out)["convs.2.norm.bias"].round(6).any()


def test_a_few_lines_get_a_short_budget_that_noise_does_not_end(few):
    out = few("tuned")
    stored = stored_settings(out)
    assert (stored["epochs"], stored["stop_early"], summary(out)["epochs"]) == (50, False, 50)
    assert stored["optimizer"]["blend"] == pytest.approx(0.3 * 18 / 11)


def test_by_default_another_script_trains_exactly_as_from_scratch(tmp_path):
    data = write_words(tmp_path / "data", 8, symbols="αβγ")
    for init in ("auto", "none"):
        settings = [f"init={init}", "trainer.max_steps=2", f"out={tmp_path / init}"]
        assert train(*QUICK, f"dataset.train={data}", *settings) == 0
    np.testing.assert_equal(latest(tmp_path / "auto"), latest(tmp_path / "none"))
    assert stored_settings(tmp_path / "auto")["init"] == "none"
