"""The network as an engine: NumPy in, float32 log-probabilities out."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from crnn.lines import Pixels
from crnn.model.network import Network
from crnn.spec import ModelSpec
from crnn.weights import Weights

_Engine = Callable[[Pixels, NDArray[np.int64]], NDArray[np.float32]]


def torch_engine(spec: ModelSpec, weights: Weights, device: str = "cpu") -> _Engine:
    network = Network(spec)
    network.load_weights(weights)
    network.eval().to(device)

    def engine(images: Pixels, widths: NDArray[np.int64]) -> NDArray[np.float32]:
        inputs = torch.tensor(images, device=device), torch.tensor(widths, device=device)
        with (
            torch.inference_mode(),
            torch.autocast(inputs[0].device.type, enabled=False),
            # cuDNN would round to TF32, and a GPU would then read differently from a CPU.
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        ):
            log_probs: NDArray[np.float32] = network(*inputs).log_softmax(-1).cpu().numpy()
        return log_probs

    return engine
