"""Who started this process, and with what share of the machine. Needs no torch."""

import os
from typing import NamedTuple

from crnn.machine import core_count

_RANK_VARIABLES = (
    *("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID"),
    *("OMPI_COMM_WORLD_RANK", "PMI_RANK", "JSM_NAMESPACE_RANK"),
)


class SlurmStep(NamedTuple):
    """This process's place among those that `srun` started."""

    tasks: int
    rank: int
    local_rank: int
    node: int


def _number(name: str, default: int = 0) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdigit() else default


def may_be_follower() -> bool:
    """Whether a launcher has numbered this process as other than the first."""
    return any(map(_number, _RANK_VARIABLES))


def slurm_step() -> SlurmStep | None:
    """None in a batch script or a shell, where SLURM_NTASKS only counts what was allocated."""
    tasks = _number("SLURM_STEP_NUM_TASKS")
    if tasks < 2 or os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive"):
        return None
    return SlurmStep(tasks, *map(_number, ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID")))


def is_under_mpirun() -> bool:
    return max(_number("OMPI_COMM_WORLD_SIZE"), _number("PMI_SIZE")) > 1


def own_cores(ranks_on_node: int, ranks: int) -> int:
    """`srun` may have pinned each task to its own cores, which are then not shared again."""
    cores, step = core_count(), slurm_step()
    if step is None or step.tasks != ranks:
        return max(cores // ranks_on_node, 1)
    on_node = _number("SLURM_CPUS_ON_NODE", os.cpu_count() or cores)
    return max(min(cores, _number("SLURM_CPUS_PER_TASK", on_node // ranks_on_node)), 1)
