"""One training run, from its settings to a finished folder."""

import shlex
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from crnn.data.skipped import summarise
from crnn.errors import CrnnError, tell
from crnn.machine import thread_count
from crnn.training.config import Config
from crnn.training.initial import read_initial
from crnn.training.libraries import torchvision_version
from crnn.training.material import Material, gather_material
from crnn.training.progress import Budget, Progress, fine_tuning_pace
from crnn.training.resuming import anchored, read_saved, resumed_config
from crnn.training.run_folder import RunFolder

if TYPE_CHECKING:
    from lightning.pytorch import Trainer

    from crnn.training.module import Module


def run(
    config: Config, typed: Sequence[str] = (), began: float | None = None, in_sweep: bool = False
) -> float:
    """Train, and return the best validation CER.

    `typed` are the keys that the user set, and `began` the `time.monotonic()` of the start.
    """
    began = time.monotonic() if began is None else began
    config = anchored(config)
    folder = RunFolder.for_config(config)
    saved = None
    if config.resume and folder.config.is_file():
        config = resumed_config(config, typed, folder)
        saved = read_saved(folder) if folder.checkpoint.is_file() else None
    initial = None if saved else read_initial(config, typed)

    # Decoding the images and importing Lightning each take seconds, and can share them.
    with ThreadPoolExecutor(1) as pool:
        specs = initial and initial[0], saved and saved.spec
        gathering = pool.submit(gather_material, config, thread_count(), *specs)
        torchvision_version()
        from crnn.training.fitting import build_module, fit
        from crnn.training.pacing import Interrupted
        from crnn.training.trainer import make_trainer

        material = gathering.result()

    trainer = make_trainer(config.trainer, folder.path)
    if in_sweep and trainer.world_size > 1:
        raise CrnnError("--multirun runs its jobs in one process; set trainer.devices=1")
    module = build_module(trainer, config, material, initial, saved)
    progress, budget = module.progress, _budget(config, material)
    if initial and "optimizer.lr" not in typed:
        progress.pace = fine_tuning_pace(module.sampled_cer())
    _check_resumable(progress, budget, material, folder)
    if trainer.is_global_zero:
        folder.begin(config)
        folder.skipped_before_training = material.skipped
        folder.write_skipped(progress.skipped)
        _announce(trainer, module, material, budget, folder)
    try:
        if not progress.finished:
            fit(trainer, module, budget, folder, began)
    except Interrupted as interruption:
        if trainer.is_global_zero:
            place = shlex.quote(str(folder.path))
            tell(f"stopped and saved; continue with: python -m crnn.train out={place} resume=true")
        # Lightning kills the first rank as soon as another fails, so only the first one does.
        raise SystemExit(128 + interruption.number if trainer.is_global_zero else 0) from None
    return _finish(module, folder) if trainer.is_global_zero else 0.0


def _budget(config: Config, material: Material) -> Budget:
    steps, epochs = (config.trainer.get(name) or 0 for name in ("max_steps", "max_epochs"))
    budget = Budget(config.minutes, config.epochs or max(epochs, 0) or None, max(steps, 0) or None)
    return Budget.for_dataset(material.epoch_size) if budget == Budget() else budget


def _check_resumable(
    progress: Progress, budget: Budget, material: Material, folder: RunFolder
) -> None:
    if progress.dataset_size != material.epoch_size:
        raise CrnnError(
            f"{folder.path} was trained on {progress.dataset_size:,} samples and there are now "
            f"{material.epoch_size:,}; start a new run from its weights with init={folder.path}"
        )
    if progress.budget != budget:
        progress.budget, progress.cooling_from = budget, None
        progress.spent = progress.validated_spent = budget.spent(progress) if progress.step else 0
        progress.finished = progress.finished and progress.spent >= 1


def _announce(
    trainer: "Trainer", module: "Module", material: Material, budget: Budget, folder: RunFolder
) -> None:
    spec = material.spec
    for note in material.notes:
        tell(note)
    if material.skipped:
        tell(f"skipping {len(material.skipped):,}, all listed in {folder.skipped}:")
        tell(summarise(material.skipped))
    sources = [f"{len(material.real):,} samples"] if material.real else []
    sources += ["synthetic lines"] if material.synthetic else []
    parameters = sum(parameter.numel() for parameter in module.parameters())
    tell(f"data: {' and '.join(sources)}; {len(material.validation):,} for validation")
    tell(
        f"model: {parameters / 1e6:.2f} M parameters, {len(spec.alphabet.symbols):,} symbols, "
        f"{spec.direction}, height {spec.geometry.height}, stretch {spec.geometry.stretch:g}"
    )
    device = f"{trainer.world_size} x {trainer.strategy.root_device.type}, {trainer.precision}"
    start = f"from step {module.progress.step:,} " if module.progress.step else ""
    tell(f"training {start}on {device} for {budget}")
    tell(f"watch: tensorboard --logdir {shlex.quote(str(folder.tensorboard))}")


def _finish(module: "Module", folder: RunFolder) -> float:
    from crnn.engines.export import export_onnx
    from crnn.engines.torch import torch_engine

    progress, weights = module.progress, module.best_weights
    if (best := progress.best) is None:
        raise CrnnError("the run ended before its first validation")
    spec = folder.write_best(module.spec, weights, best)
    export_onnx(folder.onnx, spec, weights, torch_engine(spec, weights))
    counts, skipped = best.counts, len({*folder.skipped_before_training, *progress.skipped})
    folder.write_summary(
        {
            "cer": counts.cer,
            "wer": counts.wer,
            "line_accuracy": counts.line_accuracy,
            "validation_samples": counts.lines,
            "training_samples": progress.dataset_size,
            "skipped": skipped,
            "best_step": best.step,
            "steps": progress.step,
            "epochs": progress.epochs,
            "seconds": progress.seconds,
            "lines_per_second": progress.lines / (progress.seconds - progress.first_step_at),
        }
    )
    place = shlex.quote(str(folder.path))
    print(
        f"CER {counts.cer:.2%}, WER {counts.wer:.2%}, lines right {counts.line_accuracy:.1%} on "
        f"{counts.lines:,} validation samples, after {progress.epochs:.1f} epochs"
    )
    if skipped:
        print(f"skipped: {skipped:,}, listed in {folder.skipped}")
    print(f"read:  crnn predict IMAGES --model {place}")
    print(f"watch: tensorboard --logdir {shlex.quote(str(folder.tensorboard))}")
    return counts.cer
