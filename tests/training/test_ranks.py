"""Two CPU ranks on loopback."""

import json
import os
import signal

import numpy as np

from crnn.cli.main import main
from crnn.model.checkpoint import read_checkpoint
from tests.training.runs import QUICK, curve, start, summary, wait_for, write_words

TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def finish(process, status=0):
    output, messages = process.communicate(timeout=180)
    assert process.returncode == status, messages
    assert "Traceback" not in messages
    return output


def test_two_ranks_train_one_run_that_survives_a_signal(words, tmp_path, capsys):
    val = write_words(tmp_path / "val", 3, seed=2)
    settings = [*QUICK, f"dataset.train={words / 'train'}", f"dataset.val={val}"]
    settings += ["epochs=15", "trainer.devices=2"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"

    assert finish(start(*settings, f"out={whole}", launcher=TORCHRUN)).count("CER") == 1
    assert len(list((whole / "tensorboard").iterdir())) == 1
    assert summary(whole)["validation_samples"] == 3
    assert main(["evaluate", str(val), "--model", str(whole), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cer"] == summary(whole)["cer"]

    process = start(*settings, f"out={broken}")
    wait_for(broken / "model.safetensors", process)
    os.killpg(process.pid, signal.SIGTERM)
    finish(process, 128 + signal.SIGTERM)
    finish(start(f"out={broken}", "resume=true"))
    np.testing.assert_equal(*(read_checkpoint(run / "last.ckpt")[1] for run in (whole, broken)))
    assert curve(broken, "val/cer") == curve(whole, "val/cer")
