"""The weights that a run starts from when it fine-tunes another model."""

from collections.abc import Sequence

from msgspec.structs import replace

from crnn.alphabet import BLANK, Alphabet
from crnn.bundled import find_model
from crnn.engines.factory import load_weights
from crnn.errors import CrnnError, tell
from crnn.spec import ModelSpec
from crnn.training.config import Config
from crnn.weights import Weights

ROW_PER_CLASS = ("head.weight", "head.bias", "shortcut.weight")


def read_initial(config: Config, typed: Sequence[str]) -> tuple[ModelSpec, Weights] | None:
    """`typed` are the keys that the user set. The model's own shape replaces only the defaults."""
    if config.init in (None, "none"):
        return None
    name = "starter" if config.init == "auto" else str(config.init)
    spec, weights = load_weights(find_model(name))
    image = config.model.image
    if config.init == "auto" or "model.image.stretch" in typed:
        spec = replace(spec, geometry=replace(spec.geometry, stretch=image.stretch))
    fits = spec.network == config.model.network
    fits &= replace(spec.geometry, stretch=image.stretch) == image
    if not fits and config.init == "auto":
        return None
    for key in typed:
        shapes = key == "model" or key.startswith(("model.image", "model.network"))
        if shapes and key != "model.image.stretch" and not fits:
            raise CrnnError(
                f"init={config.init} brings its own network and image size, and `{key}` asks for "
                f"others; leave out `{key}`, or train from scratch with init=none"
            )
    tell(f"starting from {name}; init=none trains from scratch")
    return spec, weights


def carry_over(source: Weights, known: Alphabet, fresh: Weights, wanted: Alphabet) -> Weights:
    """The source's weights, with its output rows rearranged by symbol.

    New rows start near the average symbol's. Left near zero, they would outscore the trained ones.
    """
    shared = [symbol for symbol in wanted.symbols if symbol in known.labels]
    old = [BLANK, *known.encode("".join(shared))]
    new = [BLANK, *wanted.encode("".join(shared))]
    weights = dict(source)
    for name in fresh.keys() & ROW_PER_CLASS:
        weights[name] = fresh[name] + source[name][BLANK + 1 :].mean(axis=0)
        weights[name][new] = source[name][old]
    return weights
