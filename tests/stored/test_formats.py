"""Run folders as earlier releases stored them. They are never made anew."""

import shutil
from pathlib import Path

import pytest

import crnn
from tests.training.runs import summary, train

HERE = Path(__file__).parent


@pytest.mark.parametrize("file", ["model.safetensors", "model.onnx", "last.ckpt"])
def test_a_stored_model_reads_as_it_did(file):
    (reading,) = crnn.load(HERE / "format-1" / file).read(HERE / "digits.png")
    assert (reading.text, reading.score) == ("713100", pytest.approx(-4.2598, abs=1e-3))


def test_a_stored_run_resumes(tmp_path):
    run = shutil.copytree(HERE / "format-1", tmp_path / "run")
    assert train(f"out={run}", "resume=true", "trainer.max_steps=303") == 0
    assert summary(run)["steps"] == 303
    assert (
        summary(run)["cer"] < summary(HERE / "format-1")["cer"] + 0.03
    )  # Lines are rendered anew.
