"""Puts the parts of a run together, and runs Lightning's loop."""

import warnings
from contextlib import ExitStack, closing

import torch
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch import Trainer

from crnn.spec import ModelSpec
from crnn.training.board import Board
from crnn.training.config import Config
from crnn.training.console import Console
from crnn.training.hardware import keep_freed_memory, share_cores
from crnn.training.initial import carry_over
from crnn.training.material import Material
from crnn.training.module import Module
from crnn.training.pacing import Pacer
from crnn.training.pools import BatchSize, Pools
from crnn.training.progress import Budget, Position, Progress
from crnn.training.ranks import Ranks
from crnn.training.resuming import Saved
from crnn.training.run_folder import RunFolder
from crnn.training.stream import Stream
from crnn.weights import Weights

SHARD_COLUMNS = 4096
GPU_COLUMNS = 32768
LEAST_STEPS_AN_EPOCH = 8


def build_module(
    trainer: Trainer,
    config: Config,
    material: Material,
    initial: tuple[ModelSpec, Weights] | None,
    saved: Saved | None,
) -> Module:
    ranks = Ranks(trainer.global_rank, trainer.world_size)
    on_cpu = trainer.strategy.root_device.type == "cpu"
    is_cached = bool(material.real and material.real.is_complete and not material.synthetic)
    cores = share_cores(config, trainer.num_devices, on_cpu, is_cached)
    torch.set_num_threads(cores.threads // cores.shards)
    keep_freed_memory()

    size = _batch_size(config, material.epoch_size // ranks.count, cores.shards, on_cpu)
    sources = material.real, material.synthetic, material.synthetic_per_epoch
    pools = Pools(*sources, size, config.seed, ranks.rank, ranks.count)
    if cores.workers and material.real:
        material.real.room = 0  # Each worker would fill a cache of its own.
    progress = saved.progress if saved else Progress(dataset_size=material.epoch_size)
    if len(progress.positions) != ranks.count or progress.pools_per_epoch != pools.per_epoch:
        progress.positions = [Position(int(progress.epochs * pools.per_epoch))] * ranks.count
        progress.pools_per_epoch = pools.per_epoch

    torch.manual_seed(config.seed)
    stream = Stream(pools, cores.workers, progress.positions[ranks.rank])
    module = Module(config, material, stream, progress, ranks, cores)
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
        stack.enter_context(closing(module.shards))
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        callbacks.append(Pacer(module, budget, folder, began))
        if trainer.is_global_zero:
            board = stack.enter_context(closing(Board(module, folder.tensorboard)))
            bar = module.config.trainer.get("enable_progress_bar", True)
            console = stack.enter_context(closing(Console(module.progress, board, bar)))
            callbacks += [board, console]
        resumes = module.progress.step > 0
        trainer.fit(module, ckpt_path=folder.checkpoint if resumes else None, weights_only=True)


def _batch_size(config: Config, samples: int, shards: int, on_cpu: bool) -> BatchSize:
    if config.batch_columns != "auto":
        return BatchSize(config.batch_columns, shards)
    columns = SHARD_COLUMNS * shards if on_cpu else GPU_COLUMNS
    return BatchSize(columns, shards, most_lines=samples // LEAST_STEPS_AN_EPOCH)
