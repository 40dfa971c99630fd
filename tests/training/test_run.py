"""Whole runs in one process."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import crnn
from crnn.cli.main import main
from crnn.model.network import Network
from crnn.weights import read_weights
from tests.training.runs import QUICK, curve, events, summary, train, write_words


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "learned"
    assert train("+experiment=lines", *settings, "epochs=80", f"out={folder}") == 0
    return folder


def test_clean_images_are_learned(run, words, capsys):
    assert summary(run)["cer"] < 0.03
    assert main(["evaluate", str(words / "train"), "--model", str(run), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cer"] == 0


def test_the_folder_holds_what_is_promised(run):
    names = {"model.safetensors", "model.onnx", "last.ckpt", "config.yaml", "summary.json"}
    names |= {"skipped.tsv", "validation.tsv", "tensorboard", "model-int8.onnx", "trained.npy"}
    assert {path.name for path in run.iterdir()} == names
    assert torch.load(run / "last.ckpt", weights_only=True)["global_step"] == summary(run)["steps"]
    assert read_weights(run / "model.safetensors")[0].calibration


def test_tensorboard_has_the_curves_and_pictures(run):
    tags = events(run).Tags()
    assert {"train/loss", "train/learning_rate", "train/lines_per_second"} <= {*tags["scalars"]}
    assert {"val/wer", "val/blank_share"} <= {*tags["scalars"]}
    assert {*tags["images"]} == {"val/samples", "val/worst"}
    assert min(cer for _, cer in curve(run, "val/cer")) == pytest.approx(
        summary(run)["float32_cer"]
    )
    rates = [rate for _, rate in curve(run, "train/learning_rate")]
    assert rates[-1] < max(rates) / 50


@pytest.mark.parametrize("file", ["model.safetensors", "model.onnx"])
def test_the_model_file_alone_reads_what_validation_saw(run, words, tmp_path, capsys, file):
    shutil.copy(run / file, tmp_path)
    assert main(["predict", str(words / "val"), "--model", str(tmp_path / file)]) == 0
    read = [row.split("\t")[:2] for row in capsys.readouterr().out.splitlines()]
    seen = [row.split("\t")[::2] for row in (run / "validation.tsv").read_text().splitlines()[1:]]
    assert [[Path(path).name, text] for path, text in read] == seen


def test_a_used_folder_is_never_overwritten(run, settings, capsys):
    before = (run / "model.safetensors").read_bytes()
    assert train(*settings, "epochs=1", f"out={run}") == 2
    assert "resume=true" in capsys.readouterr().err
    assert (run / "model.safetensors").read_bytes() == before


def test_fine_tuning_starts_from_the_model_and_adds_symbols(run, words, tmp_path):
    data = write_words(tmp_path / "data", 12, symbols="3210+")
    out = tmp_path / "tuned"
    limits = ["trainer.max_steps=1", "optimizer.lr=1e-9"]
    assert train(*QUICK, f"dataset.train={data}", f"init={run}", f"out={out}", *limits) == 0
    tuned, images = crnn.load(out), sorted((words / "train").glob("*.png"))
    assert tuned.spec.alphabet.symbols == "+0123"
    assert [t.text for t in tuned.read(images)] == [t.text for t in crnn.load(run).read(images)]


def test_fine_tuning_slows_down_for_what_the_model_already_reads(run, settings, words, tmp_path):
    def rate(name, *more):
        limits = ["trainer.max_steps=1", f"out={tmp_path / name}"]
        assert train(*settings, f"init={run}", *limits, *more) == 0
        return curve(tmp_path / name, "train/learning_rate")[0][1]

    # Enough symbols that their new output rows are seldom right by chance.
    foreign = write_words(tmp_path / "data", 8, symbols="abcdefghkmnpqrstuvwxyz")
    full = rate("typed", "optimizer.lr=0.02")
    assert rate("known") < full / 4
    assert rate("foreign", f"dataset.train={foreign}", f"dataset.val={foreign}") > full * 0.8


def test_a_shape_that_the_initial_model_lacks_is_refused(run, settings, tmp_path, capsys):
    assert train(*settings, f"init={run}", "model.image.height=48", f"out={tmp_path}") == 2
    assert "leave out `model.image.height`" in capsys.readouterr().err


def test_both_losses_give_the_same_numbers(settings, tmp_path):
    losses = []
    for loss in ("warpctc", "torch"):
        limits = ["trainer.max_steps=3", "trainer.log_every_n_steps=1", "trainer.precision=32"]
        assert train(*settings, f"loss={loss}", f"out={tmp_path / loss}", *limits) == 0
        losses.append(curve(tmp_path / loss, "train/loss"))
    assert len(losses[0]) == 3
    np.testing.assert_allclose(*losses, rtol=1e-3)


def test_without_a_budget_a_run_ends_when_it_stops_improving(
    settings, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("crnn.training.loop.progress.MOST_STEPS_UNVALIDATED", 30)
    assert train(*settings, f"out={tmp_path}") == 0
    assert "up to 265 epochs" in capsys.readouterr().err
    assert summary(tmp_path)["cer"] < 0.05
    assert summary(tmp_path)["epochs"] < 200


def test_a_blank_model_gets_a_warning(settings, tmp_path, capsys, monkeypatch):
    forward = Network.forward

    def blank(network, *inputs):
        network.head.bias.data[0] = 50
        return forward(network, *inputs)

    monkeypatch.setattr(Network, "forward", blank)
    assert train(*settings, "epochs=1", f"out={tmp_path}") == 0
    assert "still blank" in capsys.readouterr().err


def test_a_loss_that_is_not_finite_never_reaches_saved_weights(
    settings, tmp_path, capsys, monkeypatch
):
    forward, factors = Network.forward, iter([1, 1, 1, float("nan")])
    monkeypatch.setattr(Network, "forward", lambda *inputs: forward(*inputs) * next(factors))
    assert train(*settings, "epochs=9", "save_every=0", f"out={tmp_path}") == 2
    assert "diverged" in capsys.readouterr().err
    saved = torch.load(tmp_path / "last.ckpt", weights_only=True)
    assert saved["global_step"] == 3
    assert all(value.isfinite().all() for value in saved["state_dict"].values())


def test_unusable_samples_are_named_and_the_rest_are_used(tmp_path, capsys):
    data = write_words(tmp_path / "données a,b", 12)
    (data / "000.png").write_bytes(b"not an image")
    (data / "001.png").unlink()
    (data / "002.gt.txt").write_text("0" * 200)
    (data / "003.gt.txt").write_text("12é", encoding="utf-8")
    val, out = write_words(tmp_path / "验证", 3, symbols="x"), tmp_path / "run (1)"
    paths = [f"dataset.train={data}", f"dataset.val={val}", f"out={out}"]
    assert train(*QUICK, *paths, "alphabet=digits", "epochs=1") == 0
    rows = sorted(
        row.split("\t") for row in (out / "skipped.tsv").read_text("utf-8").splitlines()[1:]
    )
    reasons = ["unusable image", "missing image", "too few frames", "unknown symbol"]
    assert [reason for _, reason, _ in rows] == reasons
    assert "U+00E9" in capsys.readouterr().err
    assert (summary(out)["skipped"], summary(out)["validation_samples"]) == (4, 3)
    assert summary(out)["cer"] >= 1


def test_five_samples_are_enough_to_split(tmp_path):
    data, out = write_words(tmp_path / "data", 5), tmp_path / "run"
    assert train(*QUICK, f"dataset.train={data}", "epochs=1", f"out={out}", "decoder=beam") == 0
    assert (summary(out)["training_samples"], summary(out)["validation_samples"]) == (4, 1)


def test_a_dataset_without_its_images_stops_the_run(tmp_path, capsys):
    data = write_words(tmp_path / "data", 6)
    for image in data.glob("*.png"):
        image.write_bytes(b"")
    assert train(*QUICK, f"dataset.train={data}", f"out={tmp_path / 'run'}") == 2
    assert "unusable image" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("minuets=1", "minuets"),
        ("+minuets=1", "unknown field `minuets`"),
        ("minutes=soon", "minutes: Expected"),
        ("epochs=0", "epochs: Expected"),
        ("loss=fast", "warpctc"),
        ("trainer.devises=2", "devises"),
        ("trainer.precision=64", "trainer.precision"),
        ("model.image.height=8", "model.image.height"),
        ("alphabet=file", "alphabet.path"),
        ("dataset.train=null", "dataset.train=PATH"),
        ("init=absent", "no such model"),
    ],
)
def test_a_wrong_setting_gets_a_message(settings, tmp_path, capsys, setting, message):
    assert train(*settings, f"out={tmp_path / 'run'}", setting) == 2
    error = capsys.readouterr().err
    assert message in error
    assert "Traceback" not in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("experiment", ["lines", "handwriting", "words", "paper"])
def test_each_experiment_trains_on_files(settings, tmp_path, experiment):
    assert (
        train(f"+experiment={experiment}", *settings, "trainer.max_steps=2", f"out={tmp_path}") == 0
    )
    assert summary(tmp_path)["steps"] == 2


def test_mixed_data_adds_rendered_lines_in_the_real_alphabet(settings, tmp_path):
    assert train("dataset=mixed", *settings, "epochs=1", f"out={tmp_path}") == 0
    assert summary(tmp_path)["training_samples"] == 64
    assert crnn.load(tmp_path).spec.alphabet.symbols == "0123"


def test_a_sweep_gives_each_job_a_folder(settings, tmp_path):
    assert train("--multirun", *settings, "trainer.max_steps=1,2", f"out={tmp_path}") == 0
    assert [summary(tmp_path / job)["steps"] for job in "01"] == [1, 2]


def test_a_sweep_over_several_ranks_is_refused(settings, tmp_path, capsys):
    assert train("--multirun", *settings, "trainer.devices=2", "seed=0,1", f"out={tmp_path}") == 2
    assert "trainer.devices=1" in capsys.readouterr().err
