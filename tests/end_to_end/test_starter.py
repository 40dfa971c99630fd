import json
from pathlib import Path

import pytest

import crnn
from crnn.bundled import find_model
from crnn.cli.main import main
from tests.training.runs import summary, train

SAMPLES = Path(__file__).parents[2] / "data" / "samples"


def test_it_reads_print_with_no_model_given(capsys):
    assert main(["evaluate", str(SAMPLES), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cer"] < 0.005


def test_its_int8_copy_is_of_the_same_weights():
    fast, exact = crnn.load(device="cpu"), crnn.load(find_model("starter"), device="cpu")
    assert fast.spec == exact.spec
    images = sorted(SAMPLES.glob("*.png"))
    for ours, theirs in zip(fast.read(images), exact.read(images), strict=True):
        assert ours.text == theirs.text
        assert ours.confidence == pytest.approx(theirs.confidence, abs=0.05)


def test_it_is_small():
    assert sum(file.stat().st_size for file in find_model("starter").parent.iterdir()) < 8_000_000


@pytest.mark.parametrize(
    ("settings", "is_used"),
    [([], True), (["init=none"], False), (["model.image.height=48"], False)],
)
def test_training_starts_from_it_where_it_fits(tmp_path, capsys, settings, is_used):
    data = [f"dataset.train={SAMPLES}", f"dataset.val={SAMPLES}", "trainer.max_steps=1"]
    assert train("+experiment=lines", *data, *settings, f"out={tmp_path}") == 0
    assert (summary(tmp_path)["cer"] < 0.1) == is_used
    assert ("starting from starter" in capsys.readouterr().err) == is_used
