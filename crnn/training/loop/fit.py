"""Puts the parts of the loop together and runs it, leaving the process as it found it."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.distributed as dist
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch import Trainer
from msgspec.structs import replace

from crnn.errors import CrnnError
from crnn.training.loop.cluster import own_cores
from crnn.training.loop.hardware import DTYPES, share_cores
from crnn.training.loop.module import Module
from crnn.training.loop.monitor import Monitor
from crnn.training.loop.pacing import Pacer
from crnn.training.loop.progress import Progress
from crnn.training.loop.trainer import Placement, make_trainer
from crnn.training.report import Report
from crnn.training.report.console import Console
from crnn.training.report.tensorboard import TensorBoard
from crnn.training.run_folder import RunFolder
from crnn.training.task import Machine, Task


class Loop:
    """Every setting is resolved, and has been accepted, once this is built."""

    def __init__(
        self,
        task: Task,
        progress: Progress,
        placement: Placement,
        folder: RunFolder,
        callbacks: Sequence[Any],
        loggers: Sequence[Any],
    ) -> None:
        device, on_cpu = placement.device, placement.device.type == "cpu"
        available = own_cores(placement.ranks_on_node, placement.ranks)
        cores = share_cores(task.settings, available, on_cpu, task.data.is_cached)
        dtype = DTYPES[placement.arguments["precision"]]
        self.machine = Machine(device, dtype, placement.rank, placement.ranks, *cores)
        torch.set_num_threads(cores.threads // cores.shards)
        torch.default_generator.manual_seed(task.settings.seed)
        learner = task.set_up(self.machine)
        self.settings = replace(
            learner.settings,
            threads=cores.threads,
            workers=cores.workers,
            trainer=placement.arguments,
        )
        self._folder = folder
        self._module = Module(
            task, learner._replace(settings=self.settings), self.machine, progress
        )
        self.parameters = sum(parameter.numel() for parameter in learner.network.parameters())
        self._reports: list[Report] = []
        if placement.rank == 0:
            bar = self.settings.trainer.get("enable_progress_bar", True)
            board = TensorBoard(folder.tensorboard, progress)
            self._reports = [board, Console(progress, task.ERROR_LABEL, bar)]
        own = [Pacer(self._module, folder), Monitor(self._module, self._reports)]
        self._trainer: Trainer = make_trainer(placement, folder.path, [*own, *callbacks], loggers)

    def run(self) -> None:
        module = self._module
        checkpoint = self._folder.checkpoint if module.progress.state.step else None
        with ExitStack() as stack:
            stack.callback(module.close)
            for report in self._reports:
                stack.callback(report.close)
            stack.enter_context(_faults_explained(self.machine.ranks))
            for logger in self._trainer.loggers:
                logger.log_hyperparams(self.settings.flat())
            self._trainer.fit(module, ckpt_path=checkpoint, weights_only=True)


@contextmanager
def _faults_explained(ranks: int) -> Iterator[None]:
    try:
        yield
    except MisconfigurationException as error:
        raise CrnnError(f"trainer: {error}") from error
    except torch.OutOfMemoryError as error:
        raise CrnnError("the GPU is out of memory; make the batches smaller") from error
    except RuntimeError as error:  # Gloo has no type of its own for a peer that is gone.
        if ranks > 1 and (isinstance(error, dist.DistError) or "gloo" in str(error).lower()):
            raise CrnnError(
                "another process of this run has ended; resume=true continues from the last save"
            ) from error
        raise
    except SystemExit as exit:
        if isinstance(exit.__context__, KeyboardInterrupt):  # Lightning exits on a second Ctrl-C.
            raise exit.__context__ from None
        raise


@contextmanager
def borrowed_process() -> Iterator[None]:
    """Quiets Lightning, and afterwards restores what it and a run change."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        # Its advice on loaders and resuming does not apply to a stream that does both itself.
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        warnings.filterwarnings("ignore", module="lightning", category=FutureWarning)
        for name in ("lightning.pytorch", "lightning.fabric"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        uses_cuda = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
        gpus = range(torch.cuda.device_count()) if uses_cuda else []
        stack.enter_context(torch.random.fork_rng(gpus))
        stack.enter_context(torch.enable_grad())
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        warns = torch.is_deterministic_algorithms_warn_only_enabled()
        stack.callback(_restore_determinism, torch.are_deterministic_algorithms_enabled(), warns)
        stack.callback(_restore_environment, dict(os.environ))
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.getsignal(number) or signal.SIG_DFL)
        yield


def _restore_determinism(enabled: bool, warns: bool) -> None:
    # Setting it imports torch's compiler, which takes a second.
    if torch.are_deterministic_algorithms_enabled() != enabled:
        torch.use_deterministic_algorithms(enabled, warn_only=warns)


def _restore_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
