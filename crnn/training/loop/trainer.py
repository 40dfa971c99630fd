"""Lightning's Trainer, from the user's `trainer.*` settings and those that a run relies on."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from hydra.utils import get_class
from lightning.fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.lsf import LSFEnvironment
from lightning.fabric.plugins.environments.mpi import MPIEnvironment
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.strategies import DDPStrategy

from crnn.errors import CrnnError, tell
from crnn.files import atomic_write
from crnn.machine import has_gpu
from crnn.model.devices import device_fault
from crnn.training.loop.cluster import SlurmStep, is_under_mpirun, slurm_step
from crnn.training.loop.hardware import DTYPES, best_precision
from crnn.training.settings import REFUSED_TRAINER_KEYS

MANAGED = {
    "enable_progress_bar": False,
    "use_distributed_sampler": False,
    "num_sanity_val_steps": 0,
    "check_val_every_n_epoch": None,
    "max_epochs": -1,
    "max_steps": -1,
}
"""Jobs that the run does itself. It takes its budget and its bar from the user's values."""
_BARE: dict[str, Any] = {"logger": False, "enable_checkpointing": False}
_PLACEMENT = ("accelerator", "devices", "num_nodes", "precision")


class Placement(NamedTuple):
    """Where this process trains."""

    arguments: dict[str, Any]
    """The `trainer.*` settings, with none left to resolve."""
    device: torch.device
    environment: ClusterEnvironment
    rank: int
    ranks: int
    ranks_on_node: int


def place(settings: dict[str, Any]) -> Placement:
    asked = {key: settings[key] for key in _PLACEMENT if settings.get(key, "auto") != "auto"}
    probe = _probe(asked)
    ranks = probe.num_devices * probe.num_nodes
    environment = _environment(probe.num_devices, probe.num_nodes)
    local_rank = environment.local_rank() if ranks > 1 else 0
    devices = getattr(probe.strategy, "parallel_devices", None) or [probe.strategy.root_device]
    device = devices[local_rank % len(devices)]
    is_automatic = "accelerator" not in asked
    if device.type == "cpu":
        # A build of torch without CUDA counts no cards.
        fault = is_automatic and has_gpu() and device_fault(torch.device("cuda"))
    else:
        fault = device_fault(device)
    if fault and not is_automatic:
        raise CrnnError(f"cannot train on {device}: {fault}")
    if fault:
        tell(f"training on the CPU, because torch cannot use the GPU: {fault}")
        return place({**settings, "accelerator": "cpu", "devices": probe.num_devices})
    precision = probe.precision if "precision" in asked else best_precision(device)
    if precision not in DTYPES:
        raise CrnnError(f"trainer.precision must be auto or one of {', '.join(DTYPES)}")
    if settings.get("strategy", "auto") not in ("auto", "ddp"):
        raise CrnnError("trainer.strategy must be ddp, which is the default for several devices")
    names_them = isinstance(asked.get("devices"), list) or "," in str(asked.get("devices"))
    count = asked["devices"] if names_them else probe.num_devices
    resolved = {"accelerator": device.type, "devices": count, "precision": precision}
    rank = environment.node_rank() * probe.num_devices + local_rank if ranks > 1 else 0
    return Placement(settings | resolved, device, environment, rank, ranks, probe.num_devices)


def _probe(arguments: dict[str, Any]) -> Trainer:
    """A Trainer that only settles which devices are meant."""
    return _trainer(**arguments, **_BARE, plugins=[_Alone()])


class _Alone(LightningEnvironment):
    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return 0


def _environment(devices: int, nodes: int) -> ClusterEnvironment:
    """Lightning's own detection starts MPI, and takes a batch script for one task of many."""
    if devices * nodes == 1:
        return _Alone()
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    if step := slurm_step():
        if step.tasks not in (nodes, devices * nodes):
            raise CrnnError(
                f"srun started {step.tasks} tasks for trainer.num_nodes={nodes} and "
                f"trainer.devices={devices}; start one for each device, or one for each node"
            )
        return _Srun(step, step.tasks == devices * nodes)
    if LSFEnvironment.detect():
        return LSFEnvironment()
    if is_under_mpirun():
        try:
            return MPIEnvironment()
        except (ImportError, RuntimeError) as error:
            raise CrnnError(f"mpirun needs a working mpi4py: {error}") from error
    return LightningEnvironment()


class _Srun(LightningEnvironment):
    """A task for each device; or one for each node, which starts its other devices' itself."""

    def __init__(self, step: SlurmStep, has_task_a_device: bool) -> None:
        super().__init__()
        self._step, self._has_task_a_device = step, has_task_a_device

    @property
    def creates_processes_externally(self) -> bool:
        return self._has_task_a_device or super().creates_processes_externally

    @property
    def main_address(self) -> str:
        nodes = os.getenv("SLURM_STEP_NODELIST") or os.getenv("SLURM_NODELIST", "127.0.0.1")
        first = SLURMEnvironment.resolve_root_node_address(nodes)
        return os.getenv("MASTER_ADDR", first)

    @property
    def main_port(self) -> int:
        return int(os.getenv("MASTER_PORT") or 15000 + int(os.getenv("SLURM_JOB_ID", "0")[-4:]))

    def local_rank(self) -> int:
        return self._step.local_rank if self._has_task_a_device else super().local_rank()

    def node_rank(self) -> int:
        return self._step.node


def make_trainer(
    placement: Placement, folder: Path, callbacks: Sequence[Callback], loggers: Sequence[Logger]
) -> Trainer:
    """The given callbacks and loggers come before those that the settings describe."""
    arguments = {k: v for k, v in placement.arguments.items() if k not in REFUSED_TRAINER_KEYS}
    callbacks = [*callbacks, *_built(arguments.pop("callbacks", None), Callback, "callbacks")]
    described = arguments.pop("logger", None)
    if described is True:
        described = {"_target_": "lightning.pytorch.loggers.TensorBoardLogger", "save_dir": folder}
    loggers = [*loggers, *_built(described, Logger, "logger")]
    if placement.ranks > 1:
        # Validation sends the first rank's statistics, which saves a broadcast at each step.
        arguments["strategy"] = DDPStrategy(broadcast_buffers=False)
    return _trainer(
        **{"enable_model_summary": False, **arguments, **MANAGED},
        callbacks=callbacks,
        logger=loggers or False,
        enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
        default_root_dir=folder,
        plugins=[AtomicCheckpointIO(), placement.environment],
    )


def _trainer(**arguments: Any) -> Trainer:
    try:
        return Trainer(**arguments)
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise CrnnError(f"trainer: {error}") from error


def _built(described: Any, kind: type[Any], key: str) -> list[Any]:
    """From `{_target_: CLASS, ...}`, a list of those, or a mapping of names to them.

    A run folder may come from anyone, so its settings cannot call whatever they like.
    """
    if not described:
        return []
    if isinstance(described, dict) and "_target_" not in described:
        described = list(described.values())
    if isinstance(described, list):
        return [made for item in described for made in _built(item, kind, key)]
    try:
        arguments = dict(described) if isinstance(described, dict) else {"_target_": described}
        target = get_class(arguments.pop("_target_"))
        if not issubclass(target, kind):
            raise TypeError(f"{target.__name__} is not a Lightning {kind.__name__}")
        return [target(**arguments)]
    except (AttributeError, ImportError, TypeError, ValueError, MisconfigurationException) as error:
        raise CrnnError(f"trainer.{key}: {str(error).splitlines()[0]}") from error


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own can leave half a file, and passes over a failure to write."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        states = checkpoint.get("callbacks", {}).items()
        plain = {name: state for name, state in states if _loads_safely(state)}
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        # Through memory, since torch reports a full disk as a fault of its own.
        with atomic_write(Path(path)) as file:
            file.write(_saved(checkpoint | {"callbacks": plain}).getbuffer())


def _saved(content: Any) -> io.BytesIO:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    buffer.seek(0)
    return buffer


def _loads_safely(state: Any) -> bool:
    """One object in a callback's state would make the whole checkpoint unreadable."""
    return not torch.serialization.get_unsafe_globals_in_checkpoint(_saved(state))
