"""Whether a GPU works, and how arrays get there."""

import warnings
from typing import Any

import torch
from numpy.typing import NDArray


def device_fault(device: torch.device) -> str | None:
    """Why torch cannot compute there, or None. A card counts even with an old driver."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device=device).add_(1).cpu()
    except (AssertionError, RuntimeError) as error:  # A CPU build of torch raises the first.
        return str(error).strip().splitlines()[0]
    return None


def to_device(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Without waiting on CUDA. Elsewhere, a copy that is not waited for may outlive its source."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
