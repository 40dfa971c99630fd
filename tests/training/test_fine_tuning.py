import json
import shutil

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import crnn
from crnn import bundled
from crnn.cli.main import main
from crnn.text import TextRules
from crnn.training.recognizer.initial import carry_over
from crnn.weights import read_weights, write_weights
from tests.models import random_model
from tests.training.runs import QUICK, curve, stored_settings, summary, train, write_words


def test_output_rows_follow_their_symbols():
    (known, source), (wanted, _) = random_model("abc"), random_model("cbad")
    for name, value in carry_over(source, known.alphabet, wanted.alphabet).items():
        if name.startswith(("head", "shortcut")):
            np.testing.assert_equal(value[:4], source[name][[0, 3, 2, 1]])
            np.testing.assert_allclose(value[4], source[name][1:].sum(axis=0) / 3, atol=1e-5)
        else:
            np.testing.assert_equal(value, source[name])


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
    assert rate("known") < full / 3
    assert rate("foreign", f"dataset.train={foreign}", "dataset.val=null") > full * 0.8


def test_a_shape_that_the_initial_model_lacks_is_refused(run, settings, tmp_path, capsys):
    assert train(*settings, f"init={run}", "model.image.height=48", f"out={tmp_path}") == 2
    assert "leave out `model.image.height`" in capsys.readouterr().err


def evaluated(data, model, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(data), "--model", str(model), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["cer"]


def test_five_lines_keep_the_symbols_and_the_run_says_what_it_did(tmp_path, capsys):
    data, out = write_words(tmp_path / "data", 5), tmp_path / "run"
    assert train(f"dataset.train={data}", "trainer.max_steps=1", f"out={out}") == 0
    report = capsys.readouterr().out
    assert f"before training: {summary(out)['initial_cer']:.2%}; after:" in report
    assert "too small to tell" in report
    assert {*crnn.load(out).spec.alphabet.symbols} == {*crnn.load().spec.alphabet.symbols}
    assert stored_settings(out)["init"] == "starter"


def test_a_run_that_makes_things_worse_keeps_the_initial_model(run, words, tmp_path, capsys):
    data, out = write_words(tmp_path / "data", 12, seed=7), tmp_path / "run"
    for label in data.glob("*.gt.txt"):
        label.write_text("7" * 8)  # Wrong, and so long that the run stretches its lines.
    paths = [f"dataset.train={data}", f"dataset.val={words / 'val'}", f"init={run}", f"out={out}"]
    limits = ["optimizer.lr=0.05", "trainer.max_steps=12", "trainer.val_check_interval=12"]
    assert train(*QUICK, *paths, *limits) == 0
    assert "that is the one kept" in capsys.readouterr().out
    before = evaluated(words / "val", run / "model.safetensors", capsys)
    assert curve(out, "val/cer")[-1][1] > before == summary(out)["initial_cer"]
    assert evaluated(words / "val", out, capsys) == summary(out)["cer"] <= before
    assert crnn.load(out).spec.geometry == crnn.load(run).spec.geometry


@pytest.fixture
def folded(tmp_path):
    spec, weights = random_model("abc")
    rules = TextRules("NFD", fold_case=True)
    write_weights(tmp_path / "folded.safetensors", replace(spec, text=rules), weights)
    return tmp_path / "folded.safetensors"


@pytest.mark.parametrize(
    ("more", "folds", "symbols"),
    [([], True, "abce\u0301"), (["text.fold_case=false"], False, "AEabc\u0301")],
)
def test_text_rules_are_inherited_unless_given(folded, tmp_path, more, folds, symbols):
    data, out = write_words(tmp_path / "data", 6, symbols="AÉ"), tmp_path / "run"
    paths = [f"dataset.train={data}", f"init={folded}", f"out={out}"]
    assert train(*QUICK, *paths, *more, "trainer.max_steps=1") == 0
    spec = crnn.load(out).spec
    assert (spec.text, spec.alphabet.symbols) == (TextRules("NFD", fold_case=folds), symbols)
    assert stored_settings(out)["text"] == msgspec.to_builtins(spec.text)


def test_the_stored_network_and_rate_are_the_true_ones(folded, settings, tmp_path):
    out = tmp_path / "run"
    limits = ["trainer.max_steps=1", "optimizer.warmup=0", f"init={folded}", f"out={out}"]
    assert train("+experiment=paper", *settings, *limits) == 0
    stored, network = stored_settings(out), read_weights(folded)[0].network
    assert msgspec.convert(stored["model"]["network"], type(network)) == network
    assert curve(out, "train/learning_rate")[0][1] == pytest.approx(stored["optimizer"]["lr"])


def test_handwriting_starts_from_its_own_bundled_model(folded, settings, tmp_path, monkeypatch):
    for name in ("starter", "handwriting"):
        (tmp_path / "bundled" / name).mkdir(parents=True)
        shutil.copy(folded, tmp_path / "bundled" / name / "model.safetensors")
    monkeypatch.setattr(bundled, "FOLDER", tmp_path / "bundled")
    limits = ["init=auto", "trainer.max_steps=1", f"out={tmp_path / 'run'}"]
    assert train("+experiment=handwriting", *settings, *limits) == 0
    assert stored_settings(tmp_path / "run")["init"] == "handwriting"
