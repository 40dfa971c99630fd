from crnn.alphabet import Alphabet
from crnn.spec import ConvSpec, ModelSpec, NetworkSpec, RecurrentSpec


def spec_of(symbols, **fields):
    """For decoding, where the network does not matter."""
    network = NetworkSpec(convs=(ConvSpec(channels=1),), recurrent=(RecurrentSpec(1),))
    return ModelSpec(alphabet=Alphabet(symbols), network=network, **fields)
