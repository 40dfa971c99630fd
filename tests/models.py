"""Tiny models with every kind of layer."""

import torch

from crnn.alphabet import Alphabet
from crnn.lines import Geometry
from crnn.model.network import Network
from crnn.spec import ConvSpec, ModelSpec, NetworkSpec, RecurrentSpec, Window

TINY = NetworkSpec(
    convs=(
        ConvSpec(channels=8, kernel=(4, 4), stride=(2, 2)),
        ConvSpec(channels=8, norm=False, residual=True, pool=Window((2, 2), (2, 2))),
        ConvSpec(channels=8, stride=(2, 1), pool=Window((2, 3), (2, 1), (0, 1))),
    ),
    recurrent=(RecurrentSpec(12, projection=16), RecurrentSpec(8, residual=True)),
    shortcut=True,
)


def random_weights(spec):
    """Untrained, but with batch-norm statistics and scores that are far from neutral."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Network(spec)
        for name, value in network.state_dict().items():
            if name.endswith(("running_var", "norm.weight")):
                value.uniform_(0.5, 2)
            elif name.endswith(("running_mean", "norm.bias")):
                value.normal_(0, 0.2)
            elif name.startswith(("head", "shortcut")):
                value.mul_(8)
    return network.weights()


def random_model(alphabet="abc ", direction="ltr", geometry=None, network=TINY):
    spec = ModelSpec(
        alphabet=Alphabet(alphabet),
        direction=direction,
        geometry=geometry or Geometry(),
        network=network,
    )
    return spec, random_weights(spec)
