"""Keeps a fine-tuned network near the weights that it started from, so that it forgets little."""

import torch
from torch import Tensor, nn

from crnn.training.settings import OptimizerSettings
from crnn.weights import Weights


class Anchor:
    """The pull bounds how far a run of any length drifts. The blend evens out what is left."""

    def __init__(self, network: nn.Module, settings: OptimizerSettings) -> None:
        self._network, self._settings = network, settings
        state = network.state_dict() if settings.is_anchored else {}
        self.tensors: dict[str, Tensor] = {
            name: value.clone() for name, value in state.items() if value.is_floating_point()
        }

    @torch.no_grad()
    def pull(self, rate: float) -> None:
        """After a step at this learning rate."""
        if share := float(self._settings.pull) * rate / float(self._settings.lr):
            for name, parameter in self._network.named_parameters():
                self.tensors[name] = self.tensors[name].to(parameter.device)
                parameter.lerp_(self.tensors[name], share)

    def blended(self, weights: Weights) -> Weights:
        """Batch-norm statistics included."""
        share = float(self._settings.blend)
        return weights | {
            name: weights[name] + share * (start.cpu().numpy() - weights[name])
            for name, start in self.tensors.items()
        }
