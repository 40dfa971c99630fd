"""Two CPU ranks on loopback."""

import json
import os
import signal
import socket
from pathlib import Path

import numpy as np
import pytest

from crnn.cli.main import main
from crnn.model.checkpoint import read_checkpoint
from tests.training.runs import QUICK, TINY, curve, start, summary, wait_for, write_words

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
    settings += [*TINY, "epochs=15", "trainer.devices=2"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"

    assert finish(start(*settings, f"out={whole}", launcher=TORCHRUN)).count("CER") == 1
    assert len(list((whole / "tensorboard").iterdir())) == 1
    assert summary(whole)["validation_samples"] == 3
    assert main(["evaluate", str(val), "--model", str(whole), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cer"] == summary(whole)["cer"]

    process = start(
        *settings, f"out={broken}", variables={"SLURM_NTASKS": "1"}
    )  # As `sbatch -n 1`.
    wait_for(broken / "model.safetensors", process)
    os.killpg(process.pid, signal.SIGTERM)
    finish(process, 128 + signal.SIGTERM)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_NTASKS": "2", "MASTER_PORT": port}
    places = [step | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]
    tasks = [start(f"out={broken}", "resume=true", variables=place) for place in places]
    assert [finish(task).count("CER") for task in tasks] == [1, 0]
    np.testing.assert_equal(*(read_checkpoint(run / "last.ckpt")[1] for run in (whole, broken)))
    assert curve(broken, "val/cer") == curve(whole, "val/cer")


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the rank through /proc")
def test_a_killed_rank_is_one_line(settings, tmp_path):
    process = start(
        *settings, *TINY, "epochs=5000", "trainer.devices=2", "save_every=0", f"out={tmp_path}"
    )
    wait_for(tmp_path / "last.ckpt", process)
    (rank,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill(int(rank), signal.SIGKILL)
    messages = process.communicate(timeout=60)[1]
    assert process.returncode
    assert "Traceback" not in messages
    assert "resume=true" in messages.splitlines()[-1] or process.returncode == -signal.SIGKILL
