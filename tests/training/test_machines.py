"""What can be known of GPUs and clusters without either."""

import shutil
import subprocess
import sys
import types

import numpy as np
import pytest
import torch
from lightning.pytorch.loops import training_epoch_loop
from torch.overrides import TorchFunctionMode

from crnn.errors import CrnnError
from crnn.model import network as networks
from crnn.model.ctc import devices as kernels
from crnn.model.devices import to_device
from crnn.training.data.augment import augment
from crnn.training.loop import cluster
from crnn.training.loop.trainer import place
from crnn.training.recognizer.learner import with_working_loss
from crnn.training.recognizer.recipe import choose_batch
from crnn.training.recognizer.settings import AugmentSettings
from crnn.training.task import Machine
from tests.models import random_model
from tests.training.runs import ONE_STEP, stored_settings, train
from tests.training.test_overrides import parsed

OLD_DRIVER = """
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 10010; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
"""
WITH_ONE_CARD = """
import sys, torch
torch.cuda.device_count = lambda: 1  # As NVML counts, whatever the driver's age.
from crnn.cli.main import main
from crnn.training.loop.trainer import place
print(place({"accelerator": "auto", "devices": 1}).device)
sys.exit(main(["doctor"]))
"""


def machine(device, shards=1):
    return Machine(torch.device(device), torch.bfloat16, 0, 1, shards, shards, 0)


@pytest.mark.skipif(
    not (torch.version.cuda and shutil.which("cc") and sys.platform == "linux"),
    reason="needs a CUDA build of torch and a C compiler",
)
def test_an_old_driver_is_named_and_the_cpu_is_used(tmp_path, monkeypatch):
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(build, input=OLD_DRIVER, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    done = subprocess.run([sys.executable, "-c", WITH_ONE_CARD], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "cpu")
    assert "training on the CPU" in done.stderr
    assert "too old" in done.stderr
    assert "too old" in next(line for line in done.stdout.splitlines() if line.startswith("CUDA"))
    assert "Traceback" not in done.stderr


def test_a_gpu_that_was_asked_for_must_work(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr("crnn.training.loop.trainer.device_fault", lambda _: "too old")
    with pytest.raises(CrnnError, match="cannot train on cuda:0: too old"):
        place({"accelerator": "gpu", "devices": 1})


@pytest.mark.parametrize("fault", [ImportError("no cuda.bindings"), RuntimeError("wrong answer")])
def test_without_our_kernel_the_run_takes_torchs_loss(monkeypatch, capsys, fault):
    def load(*_):
        raise fault

    monkeypatch.setattr(kernels, "_load_cuda", load)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    assert with_working_loss(parsed(), machine("cuda:7")).loss.backend == "torch"
    assert str(fault) in capsys.readouterr().err
    assert with_working_loss(parsed(), machine("cpu")).loss.backend == "warpctc"


@pytest.mark.parametrize(("epochs", "lines"), [(2, 4000), (23, 4000), (100, 200), (3, 30_000)])
def test_a_gpu_takes_as_many_steps_as_a_cpu_for_the_same_epochs(epochs, lines):
    def steps(where):
        settings = choose_batch(parsed(f"epochs={epochs}"), where, lines, line_width=600)
        return epochs * lines / min(settings.batch_columns / 600, settings.batch_lines)

    assert steps(machine("cuda")) >= min(steps(machine("cpu")), 10_000)
    assert steps(machine("cuda")) >= steps(machine("cpu", shards=2))


@pytest.mark.parametrize("budget", ["minutes=5", "epochs=3"])
def test_a_gpu_gets_large_batches_where_steps_abound(budget):
    assert choose_batch(parsed(budget), machine("cuda"), 9_000_000, 100).batch_columns == 32768


def test_the_lstm_stays_in_float32_on_a_gpu(monkeypatch):
    assert "cuda" in networks.FLOAT32_LSTM_DEVICES
    monkeypatch.setattr(networks, "FLOAT32_LSTM_DEVICES", ["cpu"])
    network, seen = networks.Network(random_model()[0]), set()
    for block in network.recurrent:
        block.lstm.register_forward_hook(lambda _, inputs, output: seen.add(output[0].dtype))
    with torch.autocast("cpu", torch.bfloat16):
        assert network(torch.zeros(2, 1, 32, 64)).dtype == torch.bfloat16
    assert seen == {torch.float32}


def test_only_cuda_gets_copies_that_are_not_waited_for():
    copies = []

    class Spy(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            if function is torch.Tensor.to:
                copies.append((options or {}).get("non_blocking", False))
            return function(*arguments, **options or {})

    with Spy():
        images = to_device(np.zeros((2, 1, 32, 64), np.uint8), torch.device("meta"))
        augment(images, np.array([64, 50]), AugmentSettings(slant=0.2, noise=0.1))
    assert copies == [False, False]


def set_variables(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))


def test_a_batch_script_of_many_tasks_and_a_broken_mpi_do_not_matter(
    settings, tmp_path, monkeypatch
):
    def without_libmpi(name):
        raise RuntimeError("cannot load MPI library")

    mpi4py = types.ModuleType("mpi4py")
    mpi4py.__getattr__ = lambda name: without_libmpi(name) if name == "MPI" else None
    monkeypatch.setitem(sys.modules, "mpi4py", mpi4py)
    monkeypatch.setattr("lightning.fabric.plugins.environments.mpi._MPI4PY_AVAILABLE", True)
    assert place({"accelerator": "cpu", "devices": 2}).ranks == 2
    set_variables(monkeypatch, NTASKS=8, PROCID=0, LOCALID=0, NODEID=0, JOB_NAME="job")
    assert train(*settings, *ONE_STEP, f"out={tmp_path}") == 0
    assert stored_settings(tmp_path)["trainer"]["devices"] == 1


@pytest.mark.parametrize(
    ("variables", "nodes", "rank", "starts_others"),
    [
        ({"NTASKS": 1, "PROCID": 0}, 1, 0, True),
        ({"NTASKS": 2, "NTASKS_PER_NODE": 2, "PROCID": 0}, 1, 0, True),
        ({"STEP_NUM_TASKS": 4, "PROCID": 3, "LOCALID": 1, "NODEID": 1}, 2, 3, False),
        ({"STEP_NUM_TASKS": 2, "PROCID": 1, "LOCALID": 0, "NODEID": 1}, 2, 2, True),
    ],
    ids=["sbatch -n 1", "sbatch without srun", "a task a device", "a task a node"],
)
def test_slurm_gives_every_device_a_rank(monkeypatch, variables, nodes, rank, starts_others):
    set_variables(monkeypatch, **variables)
    placement = place({"accelerator": "cpu", "devices": 2, "num_nodes": nodes})
    assert (placement.rank, placement.ranks) == (rank, 2 * nodes)
    assert placement.environment.creates_processes_externally != starts_others


def test_a_wrong_number_of_tasks_is_refused(monkeypatch):
    set_variables(monkeypatch, STEP_NUM_TASKS=3)
    with pytest.raises(CrnnError, match="srun started 3 tasks"):
        place({"accelerator": "cpu", "devices": 2})


@pytest.mark.parametrize(
    ("allowed", "variables"),
    [
        (4, {"STEP_NUM_TASKS": 2, "CPUS_PER_TASK": 4}),
        (4, {"STEP_NUM_TASKS": 2, "CPUS_ON_NODE": 8}),
        (8, {"STEP_NUM_TASKS": 2, "CPUS_ON_NODE": 8}),
        (8, {"NTASKS": 1, "CPUS_PER_TASK": 8}),
    ],
)
def test_cores_are_divided_once(monkeypatch, allowed, variables):
    set_variables(monkeypatch, **variables)
    monkeypatch.setattr(cluster, "core_count", lambda: allowed)
    assert cluster.own_cores(ranks_on_node=2, ranks=2) == 4


def test_lightning_still_has_the_private_method_that_a_run_replaces():
    loop = training_epoch_loop._TrainingEpochLoop
    assert "_broadcast_sigterm_tensor" in loop.advance.__code__.co_names
