"""What a run adds to Lightning's checkpoint: only tensors and plain values, which load safely."""

from pathlib import Path
from typing import Any

import msgspec

from crnn.errors import CrnnError
from crnn.model.checkpoint import as_tensors, latest_weights, read_torch_file
from crnn.spec import StoredSpec
from crnn.training.loop.progress import Progress, Saved, State
from crnn.training.task import Model


def checkpoint_entries(spec: StoredSpec, progress: Progress) -> dict[str, Any]:
    models = {"best": progress.best and progress.best.model, "initial": progress.initial}
    return {
        **spec.to_metadata(),
        "progress": msgspec.to_builtins(progress.state),
        "models": {
            name: {**model.spec.to_metadata(), "weights": as_tensors(model.weights)}
            for name, model in models.items()
            if model
        },
    }


def read_saved(path: Path, schema: type[StoredSpec]) -> tuple[Saved, float]:
    """Also the share of the stored rate that the run really used, which format 1 kept here."""
    checkpoint = read_torch_file(path)
    latest = Model(schema.from_metadata(checkpoint, path), latest_weights(checkpoint))
    try:
        pace = _upgrade_format_1(checkpoint, schema.KEY) if latest.spec.version == 1 else 1.0
        state = msgspec.convert(checkpoint["progress"], State)
        models = {
            name: Model(
                schema.from_metadata(stored, path),
                {key: value.numpy() for key, value in stored["weights"].items()},
            )
            for name, stored in checkpoint["models"].items()
        }
    except (AttributeError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise CrnnError(f"{path} is damaged: {error}") from error
    return Saved(state, latest, models.get("best"), models.get("initial")), pace


def _upgrade_format_1(checkpoint: dict[str, Any], key: str) -> float:
    progress, best = checkpoint["progress"], checkpoint["best_weights"]
    checkpoint["models"] = {"best": {key: checkpoint[key], "weights": best}} if best else {}
    progress["samples"] = progress.pop("lines")
    progress["validated_samples"] = progress.pop("validated_lines")
    for name in ("latest", "best"):
        if score := progress[name]:
            cer = score["counts"]["symbol_edits"] / max(score["counts"]["symbols"], 1)
            progress[name] = {"step": score["step"], "error": cer}
    return float(progress.pop("pace", 1.0))
