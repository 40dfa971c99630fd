"""Whole runs in one process."""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
import yaml
from PIL import Image

import crnn
from crnn.cli.main import main
from crnn.lines import Geometry
from crnn.model.network import Network
from crnn.model.presets import CONFIG_FOLDER
from crnn.spec import NetworkSpec
from crnn.weights import read_weights, write_weights
from tests.models import random_model
from tests.training.runs import (
    ONE_STEP,
    QUICK,
    TINY,
    curve,
    events,
    stored_settings,
    summary,
    train,
    write_words,
)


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
        ("dataset=synthetic", "would not use dataset.train"),
        ("dataset.val_share=0.3", "dataset.val_share"),
        ("dataset.synth.fonts=system", "dataset=mixed"),
        ("trainer.max_steps=0", "trainer.max_steps"),
        ("trainer.min_epochs=1", "trainer.min_epochs"),
        ("trainer.min_steps=5", "trainer.min_steps"),
        ("trainer.limit_val_batches=0.5", "dataset.val_limit"),
        ("trainer.check_val_every_n_epoch=2", "val_check_interval"),
        ("trainer.callbacks=[{_target_:pathlib.Path}]", "not a Lightning Callback"),
        ("trainer.logger=wandb", "trainer.logger"),
        ("model.network.convs.9.channels=8", "no item 9"),
        ("model.image.hight=48", "hight"),
        ("alphabet=汉字", "the alphabet lacks"),
        ("direction=左", "direction"),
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
        train(
            f"+experiment={experiment}", *settings, *TINY, "trainer.max_steps=2", f"out={tmp_path}"
        )
        == 0
    )
    assert summary(tmp_path)["steps"] == 2


def test_mixed_data_adds_rendered_lines_in_the_real_alphabet(settings, tmp_path):
    assert train("dataset=mixed", *settings, *TINY, "epochs=1", f"out={tmp_path}") == 0
    assert summary(tmp_path)["training_samples"] == 64
    assert crnn.load(tmp_path).spec.alphabet.symbols == "0123"


def test_a_sweep_gives_each_job_a_folder(settings, tmp_path):
    assert train("--multirun", *settings, *TINY, "trainer.max_steps=1,2", f"out={tmp_path}") == 0
    assert [summary(tmp_path / job)["steps"] for job in "01"] == [1, 2]


def test_a_sweep_over_several_ranks_is_refused(settings, tmp_path, capsys):
    assert train("--multirun", *settings, "trainer.devices=2", "seed=0,1", f"out={tmp_path}") == 2
    assert "trainer.devices=1" in capsys.readouterr().err


def test_the_stored_settings_are_those_that_were_used(run):
    stored, spec = stored_settings(run), crnn.load(run).spec
    assert msgspec.convert(stored["model"]["image"], type(spec.geometry)) == spec.geometry
    assert msgspec.convert(stored["model"]["network"], type(spec.network)) == spec.network
    assert stored["alphabet"]["symbols"] == "0123"
    assert (stored["direction"], stored["workers"], stored["optimizer"]["lr"]) == ("ltr", 0, 0.02)
    assert stored["trainer"]["precision"] in ("32-true", "bf16-mixed")


def test_the_automatic_model_leaves_no_key_to_a_default():
    auto = yaml.safe_load((CONFIG_FOLDER / "model" / "auto.yaml").read_text())
    assert auto["image"].keys() == {*Geometry.__struct_fields__}
    assert auto["network"].keys() == {*NetworkSpec.__struct_fields__}


def test_unusual_settings_are_honoured(settings, tmp_path):
    unusual = ["alphabet=3210汉字", "model.network.recurrent.0.hidden=12", "trainer.logger=true"]
    assert train(*settings, *unusual, "trainer.max_steps=1", f"out={tmp_path}") == 0
    spec = crnn.load(tmp_path).spec
    assert (spec.alphabet.symbols, spec.network.recurrent[0].hidden) == ("3210汉字", 12)
    assert list(tmp_path.glob("lightning_logs/*/events*"))


def test_an_alphabet_file_follows_the_text_rules(tmp_path):
    data = write_words(tmp_path / "data", 6, symbols="AB")
    (tmp_path / "symbols.txt").write_text("A\nB\n")
    paths = [f"dataset.train={data}", f"alphabet={tmp_path / 'symbols.txt'}"]
    assert train(*QUICK, *ONE_STEP, *paths, "text.fold_case=true", f"out={tmp_path / 'run'}") == 0
    assert crnn.load(tmp_path / "run").spec.alphabet.symbols == "ab"


@pytest.mark.parametrize(("rate", "steps"), [("1000", 30), ("1e8", 30), ("1e8", 2)])
def test_a_diverged_run_fails(settings, tmp_path, capsys, rate, steps):
    wild = ["optimizer=adamw", f"optimizer.lr={rate}", f"trainer.max_steps={steps}"]
    assert train(*settings, *wild, f"out={tmp_path}") == 2
    assert "diverged" in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "summary.json").exists()


def test_a_full_disk_under_tensorboard_is_one_line(settings, tmp_path, capsys, monkeypatch):
    opened = Path.open

    def full(path, *arguments, **options):
        if path.name.startswith("events"):
            raise OSError(28, "No space left on device")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", full)
    assert train(*settings, *ONE_STEP, f"out={tmp_path}") == 2
    assert "No space left" in capsys.readouterr().err.splitlines()[-1]


def test_labels_and_lines_beyond_the_limits_are_skipped(tmp_path):
    data, out = write_words(tmp_path / "data", 8), tmp_path / "run"
    Image.new("L", (80_000, 32), 255).save(data / "000.png")
    labels = {f"{n:03}.png": (data / f"{n:03}.gt.txt").read_text() for n in range(8)}
    (data / "labels.json").write_text(
        json.dumps(labels | {"000.png": "01" * 3500, "001.png": "1\ud800"})
    )
    paths = [
        f"dataset.train={data / 'labels.json'}",
        f"dataset.val={write_words(tmp_path / 'val', 2, seed=5)}",
    ]
    assert train(*QUICK, *ONE_STEP, *paths, f"out={out}") == 0
    rows = sorted(row.split("\t")[:2] for row in (out / "skipped.tsv").read_text().splitlines()[1:])
    assert rows == [["000.png", "line too long"], ["001.png", "unreadable label"]]
    assert main(["data", "check", str(data / "labels.json")]) == 1


def test_right_to_left_labels_are_learned_and_read_in_logical_order(words, run, tmp_path):
    """The digits' pictures stand for Hebrew letters, so a label is the picture read backwards."""
    letters = str.maketrans("0123", "אבגד")
    data, out = shutil.copytree(words, tmp_path / "data"), tmp_path / "run"
    for label in data.glob("*/*.gt.txt"):
        label.write_text(label.read_text()[::-1].translate(letters), encoding="utf-8")
    paths = [f"dataset.train={data / 'train'}", f"dataset.val={data / 'val'}"]
    assert train(*QUICK, *paths, f"init={run}", "epochs=20", f"out={out}") == 0
    model, images = crnn.load(out), sorted((data / "train").glob("*.png"))
    assert (model.spec.direction, model.spec.alphabet.symbols) == ("rtl", "אבגד")
    labels = [image.with_suffix(".gt.txt").read_text("utf-8") for image in images]
    assert sum(t.text == label for t, label in zip(model.read(images), labels, strict=True)) >= 29


@pytest.mark.parametrize("allowance", [1.0, -1.0])
def test_predict_reads_in_int8_only_if_that_costs_little(
    run, words, tmp_path, monkeypatch, capsys, allowance
):
    monkeypatch.setattr("crnn.training.recognizer.task.INT8_ALLOWANCE", allowance)
    out = shutil.copytree(run, tmp_path / "run")
    assert train(f"out={out}", "resume=true") == 0
    chosen, key = (
        ("model-int8.onnx", "int8_cer") if allowance > 0 else ("model.safetensors", "float32_cer")
    )
    assert summary(out)["reads_with"] == chosen
    assert f"CER {summary(out)[key]:.2%}" in capsys.readouterr().out
    image = words / "val" / "000.png"
    names = ("", "model-int8.onnx", "model.safetensors", "model.onnx")
    scores = {name: crnn.load(out / name).read(image)[0].score for name in names}
    assert scores[""] == scores[chosen]
    assert scores["model.onnx"] == scores["model.safetensors"] != scores["model-int8.onnx"]
    assert main(["evaluate", str(words / "val"), "--model", str(out), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cer"] == summary(out)["cer"]
    write_weights(out / "model.safetensors", *random_model("xyz"))
    assert crnn.load(out).spec.alphabet.symbols == "xyz"
