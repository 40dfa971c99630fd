"""Reproduce the `handwriting` model on Debian 12. Run it again to go on after a stop.

python scripts/train_handwriting.py ../shared/data [OVERRIDE...]
"""

import re
from pathlib import Path

import torch
from bundled_corpus import build_corpus
from bundled_fonts import HANDWRITING, gather_fonts
from bundled_labels import handwriting_label, write_found_lines, write_labels
from bundled_training import reproduce
from msgspec.structs import replace

from crnn.bundled import find_model
from crnn.model.network import Network
from crnn.model.presets import ModelPreset, read_preset
from crnn.weights import read_weights, write_weights

# In thousands of symbols. The real lines have little English.
PROSE = {"novel": 1400, "en": 300, "fr": 900, "de": 300, "es": 120, "it": 120, "other": 25}
NEW_CONVOLUTION = 3
RECIPE = """+experiment=handwriting dataset=mixed alphabet=latin epochs=40 batch_columns=8192
    optimizer.lr=0.009 optimizer.decay=8 model.image.stretch=1.3 model.frames_per_symbol=0
    model.dropout=0.08 augment.shrink=0.12 augment.erase=0 augment.noise=0.05 augment.blur=0.6
    augment.stroke=0.9 dataset.val_share=0.02 dataset.cache_mb=3000 dataset.synthetic_share=0.38
    dataset.synth.style=handwriting dataset.synth.size=34 dataset.synth.rare=0.01
    dataset.synth.vary=0.15 dataset.synth.min_length=1 dataset.synth.max_length=48"""


def deepened_starter(path: Path) -> Path:
    """The `medium` network, in which the starter's layers go on and the new ones add little."""
    spec, weights = read_weights(find_model("starter"))
    spec = replace(
        spec, network=read_preset("model", "medium", ModelPreset).network, calibration=None
    )
    torch.manual_seed(0)
    grown = Network(spec).weights()
    grown[f"convs.{NEW_CONVOLUTION}.norm.weight"] *= 0.1
    for name, value in weights.items():
        index = re.match(r"convs\.(\d+)", name)
        is_later = index and int(index[1]) >= NEW_CONVOLUTION
        grown[f"convs.{int(index[1]) + 1}{name[index.end() :]}" if is_later else name] = value
    write_weights(path, spec, grown)
    return path


def prepare(data: Path, inputs: Path) -> list[str]:
    written = data / "open/handwriting/train"
    found = write_found_lines(data / "open/pages/train", written, inputs / "found")
    return [
        *RECIPE.split(),
        f"init={deepened_starter(inputs / 'initial.safetensors')}",
        f"dataset.train={write_labels([written, found], handwriting_label, inputs / 'labels.tsv')}",
        f"dataset.synth.fonts={gather_fonts(HANDWRITING, inputs / 'fonts')}",
        f"dataset.synth.corpus={build_corpus(data, PROSE, inputs / 'corpus.txt')}",
    ]


if __name__ == "__main__":
    reproduce("handwriting", __doc__, prepare)
