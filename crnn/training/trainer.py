"""Lightning's Trainer, from the user's `trainer.*` settings and those that a run relies on."""

import io
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.strategies import DDPStrategy

from crnn.errors import CrnnError
from crnn.files import atomic_write
from crnn.training.hardware import best_precision

MANAGED = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "enable_progress_bar": False,
    "use_distributed_sampler": False,
    "num_sanity_val_steps": 0,
    "check_val_every_n_epoch": None,
    "max_epochs": -1,
    "max_steps": -1,
}
"""Jobs that the run does itself. It takes its budget and its bar from the user's values."""
PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")


def make_trainer(settings: dict[str, Any], folder: Path) -> Trainer:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning", category=FutureWarning)
    arguments = {**settings, **MANAGED, "default_root_dir": folder}
    try:
        # A first Trainer settles the device, on which the precision depends.
        probe = Trainer(**{**arguments, "precision": "32-true"})
        if settings.get("precision", "auto") == "auto":
            arguments["precision"] = best_precision(probe.strategy.root_device)
        if probe.world_size > 1:
            if settings.get("strategy", "auto") not in ("auto", "ddp"):
                raise CrnnError("several devices need trainer.strategy=ddp, which is the default")
            # Validation sends the first rank's statistics, which saves a broadcast at each step.
            arguments["strategy"] = DDPStrategy(broadcast_buffers=False)
        trainer = Trainer(**arguments, plugins=[AtomicCheckpointIO()])
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise CrnnError(f"trainer: {error}") from error
    if trainer.precision not in PRECISIONS:
        raise CrnnError(f"trainer.precision must be auto or one of {', '.join(PRECISIONS)}")
    if not trainer.limit_val_batches or trainer.limit_train_batches == 0:
        raise CrnnError("a run needs training and validation; dataset.val_limit=N shortens it")
    return trainer


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own can leave half a file, and passes over a failure to write."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        # Through memory, since torch reports a full disk as a fault of its own.
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        with atomic_write(Path(path)) as file:
            file.write(buffer.getbuffer())
