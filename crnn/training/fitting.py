"""Puts the parts of a run together, and runs Lightning's loop."""

import math
import warnings
from contextlib import ExitStack, closing

import torch
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch import Trainer

from crnn.inference.hardware import thread_count
from crnn.spec import ModelSpec
from crnn.training.board import Board
from crnn.training.config import Config
from crnn.training.console import Console
from crnn.training.hardware import keep_freed_memory
from crnn.training.initial import carry_over
from crnn.training.material import Material
from crnn.training.module import Module
from crnn.training.pacing import Pacer
from crnn.training.pools import Pools
from crnn.training.progress import Budget, Position, Progress
from crnn.training.ranks import Ranks
from crnn.training.resuming import Saved
from crnn.training.run_folder import RunFolder
from crnn.training.stream import Stream
from crnn.weights import Weights

CPU_BATCH_COLUMNS = 5120
GPU_BATCH_COLUMNS = 32768
MOST_WORKERS = 8
MOST_THREADS = 8
"""A CPU batch is too small to keep more busy; `trainer.devices` uses further cores."""


def build_module(
    trainer: Trainer,
    config: Config,
    material: Material,
    initial: tuple[ModelSpec, Weights] | None,
    saved: Saved | None,
) -> Module:
    ranks = Ranks(trainer.global_rank, trainer.world_size)
    on_cpu = trainer.strategy.root_device.type == "cpu"
    threads, workers = _share_cores(config, material, trainer.num_devices, on_cpu)
    torch.set_num_threads(threads)
    keep_freed_memory()

    columns = _batch_columns(config, material, on_cpu)
    sources = material.real, material.synthetic, material.synthetic_per_epoch
    pools = Pools(*sources, columns, config.seed, ranks.rank, ranks.count)
    if workers and material.real:
        material.real.room = 0  # Each worker would fill a cache of its own.
    progress = saved.progress if saved else Progress(dataset_size=material.epoch_size)
    if len(progress.positions) != ranks.count or progress.pools_per_epoch != pools.per_epoch:
        progress.positions = [Position(int(progress.epochs * pools.per_epoch))] * ranks.count
        progress.pools_per_epoch = pools.per_epoch

    torch.manual_seed(config.seed)
    stream = Stream(pools, workers, progress.positions[ranks.rank])
    module = Module(config, material, stream, progress, ranks)
    if saved:
        module.best_weights = saved.best_weights
    elif initial:
        known, fresh = initial[0].alphabet, module.network.weights()
        module.network.load_weights(carry_over(initial[1], known, fresh, material.spec.alphabet))
    return module


def fit(trainer: Trainer, module: Module, budget: Budget, folder: RunFolder, began: float) -> None:
    # Lightning's advice on loaders and resuming does not apply to a stream that does both itself.
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    with ExitStack() as stack:
        stack.enter_context(closing(module.stream))
        trainer.callbacks.append(Pacer(module, budget, folder, began))
        if trainer.is_global_zero:
            board = stack.enter_context(closing(Board(module, folder.tensorboard)))
            bar = module.config.trainer.get("enable_progress_bar", True)
            console = stack.enter_context(closing(Console(module.progress, board, bar)))
            trainer.callbacks += [board, console]
        resumes = module.progress.step > 0
        trainer.fit(module, ckpt_path=folder.checkpoint if resumes else None, weights_only=True)


def _share_cores(config: Config, material: Material, ranks: int, on_cpu: bool) -> tuple[int, int]:
    """Threads and loader workers for each of a machine's ranks."""
    cores = max(thread_count() // ranks, 1)
    is_cached = material.real and material.real.is_complete and not material.synthetic
    # On a CPU the network is the greater part of the work, so a worker needs four cores to pay.
    spare = 0 if is_cached else min(cores // 4 if on_cpu else cores - 1, MOST_WORKERS)
    workers = spare if config.workers == "auto" else config.workers
    threads = min(max(cores - workers, 1), MOST_THREADS)
    return threads if config.threads == "auto" else config.threads, workers


def _batch_columns(config: Config, material: Material, on_cpu: bool) -> int:
    if config.batch_columns != "auto":
        return config.batch_columns
    # A GPU takes a large batch in the time of a small one, but a small set needs its many steps.
    wanted = CPU_BATCH_COLUMNS * math.sqrt(material.epoch_size / 500)
    return (
        CPU_BATCH_COLUMNS if on_cpu else int(min(max(wanted, CPU_BATCH_COLUMNS), GPU_BATCH_COLUMNS))
    )
