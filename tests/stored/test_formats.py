"""Run folders as earlier releases stored them. They are never made anew."""

import shutil
from pathlib import Path

import pytest
import torch
import yaml

import crnn
from tests.training.runs import summary, train, write_words

HERE = Path(__file__).parent


READINGS = {"format-1": ("713100", -4.2598), "format-2": ("71100", -4.6703)}


@pytest.mark.parametrize("folder", READINGS)
@pytest.mark.parametrize("file", ["model.safetensors", "model.onnx", "last.ckpt"])
def test_a_stored_model_reads_as_it_did(folder, file):
    (reading,) = crnn.load(HERE / folder / file).read(HERE / "digits.png")
    assert (reading.text, reading.score) == pytest.approx(READINGS[folder], abs=1e-3)


@pytest.mark.parametrize("folder", READINGS)
def test_a_stored_run_resumes(folder, tmp_path):
    run = shutil.copytree(HERE / folder, tmp_path / "run")
    for steps in (302, 303):
        assert train(f"out={run}", "resume=true", f"trainer.max_steps={steps}") == 0
        assert summary(run)["steps"] == steps
    # The generator has not always rendered the same validation lines.
    assert summary(run)["cer"] < summary(HERE / folder)["cer"] + 0.08


def test_a_run_of_format_1_that_trained_on_its_validation_lines_says_so(tmp_path, capsys):
    run = shutil.copytree(HERE / "format-1", tmp_path / "run")
    lines = write_words(tmp_path / "lines", 9, "0123456789")
    val = write_words(lines / "val", 3, "0123456789", seed=1)
    settings = yaml.safe_load((run / "config.yaml").read_text())
    settings["dataset"] |= {"train": str(lines), "val": str(val), "synthetic_share": 0}
    (run / "config.yaml").write_text(yaml.safe_dump(settings))
    checkpoint = torch.load(run / "last.ckpt", weights_only=True)
    checkpoint["progress"]["dataset_size"] = 12
    torch.save(checkpoint, run / "last.ckpt")
    for steps in (301, 302):
        assert train(f"out={run}", "resume=true", f"trainer.max_steps={steps}") == 0
        assert "trained on 3 of the 3 validation lines" in capsys.readouterr().out
