"""Reproduce the `handwriting` model on Debian 12. Run it again to go on after a stop.

python scripts/train_handwriting.py ../shared/data [OVERRIDE...]
"""

from pathlib import Path

from bundled_corpus import build_corpus
from bundled_finishing import finish
from bundled_fonts import HANDS, HANDWRITING, add_google_fonts, gather_fonts
from bundled_growth import write_grown
from bundled_labels import handwriting_label, write_found_lines, write_labels
from bundled_training import reproduce

from crnn.bundled import find_model
from crnn.model.presets import ModelPreset, read_preset

# In thousands of symbols. The real lines have little English.
PROSE = {"novel": 1400, "en": 300, "fr": 900, "de": 300, "es": 120, "it": 120, "other": 25}
RECIPE = """+experiment=handwriting dataset=mixed alphabet=latin epochs=40 batch_columns=8192
    optimizer.lr=0.009 optimizer.decay=8 model.image.stretch=1.4 model.image.strokes=5
    model.frames_per_symbol=0 model.dropout=0.04 augment.stretch=0.12 augment.zoom=0.12
    augment.shrink=0.08 augment.slant=0.3 augment.elastic=0.02 augment.erase=0 augment.noise=0.04
    augment.blur=0.4 augment.stroke=0.8 dataset.val_share=0.02 dataset.cache_mb=3000
    dataset.synthetic_share=0.5 dataset.synth.style=handwriting dataset.synth.size=38
    dataset.synth.rare=0.01 dataset.synth.vary=0.2 dataset.synth.min_length=1
    dataset.synth.max_length=48"""


def prepare(data: Path, inputs: Path) -> list[str]:
    written = data / "open/handwriting/train"
    found = write_found_lines(data / "open/pages/train", written, inputs / "found")
    network = read_preset("model", "medium", ModelPreset).network
    fonts = add_google_fonts(HANDS, gather_fonts(HANDWRITING, inputs / "fonts"))
    return [
        *RECIPE.split(),
        f"init={write_grown(find_model('starter'), network, inputs / 'initial.safetensors')}",
        f"dataset.train={write_labels([written, found], handwriting_label, inputs / 'labels.tsv')}",
        f"dataset.synth.fonts={fonts}",
        f"dataset.synth.corpus={build_corpus(data, PROSE, inputs / 'corpus.txt')}",
    ]


if __name__ == "__main__":
    reproduce("handwriting", __doc__, prepare, finish)
