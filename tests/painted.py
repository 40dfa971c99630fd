"""A hand-set model that reads bar codes without fault, so that tests know every answer.

Each frame is four columns, and its eight rows are the bits of a label.
"""

import numpy as np
from PIL import Image

from crnn.alphabet import Alphabet
from crnn.lines import Geometry
from crnn.spec import ConvSpec, ModelSpec, NetworkSpec, RecurrentSpec
from crnn.text import to_display
from crnn.weights import weight_shapes, write_weights

SYMBOLS = "".join(map(chr, range(32, 127))) + "éſابت"
SYMBOL_WIDTH = 12
BITS = (np.arange(len(SYMBOLS) + 1)[:, None] >> np.arange(8)) & 1


def painted_model(direction="ltr"):
    conv = ConvSpec(channels=8, kernel=(8, 4), stride=(8, 4), padding=(0, 0), norm=False)
    spec = ModelSpec(
        alphabet=Alphabet(SYMBOLS),
        direction=direction,
        geometry=Geometry(height=8, tone="plain"),
        network=NetworkSpec(convs=(conv,), recurrent=(RecurrentSpec(1),), shortcut=True),
    )
    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(spec).items()}
    weights["convs.0.conv.weight"][range(8), 0, range(8)] = -1 / 8
    weights["convs.0.conv.bias"][:] = 0.5
    weights["shortcut.weight"][:] = 12 * (2 * BITS - 1)
    weights["head.bias"][:] = -12 * BITS.sum(1)
    return spec, weights


def write_painted_model(path, direction="ltr"):
    write_weights(path, *painted_model(direction))
    return str(path)


def paint(text, direction="ltr", ink=255):
    """Less `ink` makes the model less sure; it reads nothing below 128."""
    labels = Alphabet(SYMBOLS).encode(to_display(text, direction))
    frames = [frame for label in labels for frame in (0, label, 0)] or [0]
    return Image.fromarray((255 - ink * BITS[frames].T.repeat(4, axis=1)).astype(np.uint8))


def write_lines(folder, lines, direction="ltr"):
    """`lines` maps each image's path to its text, or to its text and a label for it."""
    for name, line in lines.items():
        text, label = (line, None) if isinstance(line, str) else line
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        paint(text, direction).save(path)
        if label is not None:
            path.with_suffix(".gt.txt").write_text(label + "\n", encoding="utf-8")
    return str(folder)
