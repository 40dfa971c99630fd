"""Reproduce the `starter` model on Debian 12. Run it again to go on after a stop.

python scripts/train_starter.py ../shared/data [OVERRIDE...]
"""

import re
import sys
from pathlib import Path

from bundled_corpus import build_corpus
from bundled_finishing import finish
from bundled_fonts import PRINT, TILL, TYPEFACES, UNLIKE_PRINT, add_google_fonts, gather_fonts
from bundled_labels import print_label, write_found_lines, write_labels, write_poor_copies
from bundled_training import reproduce

from crnn.cli.main import main

# In thousands of symbols.
PROSE = {"novel": 900, "en": 700, "fr": 300, "de": 350, "es": 200, "it": 200, "pl": 150, "cs": 150}
PROSE |= {"other": 100, "screen": 200, "receipt": 150}
RECEIPTS = {"novel": 30, "en": 60, "other": 3, "screen": 40, "receipt": 900}
UNLIKE_A_TILL = re.compile(
    rf"{UNLIKE_PRINT.pattern}|unifont_|pagella|bonum|schola|chorus|adventor|Serif-.*(Ital|Obl)"
)


def render_receipts(data: Path, inputs: Path) -> Path:
    """They have fonts and text of their own, so they are rendered beforehand."""
    fonts = gather_fonts(TILL, inputs / "receipt-fonts", UNLIKE_A_TILL)
    corpus = build_corpus(data, RECEIPTS, inputs / "receipts.txt")
    options = "--count 22000 --style receipt --alphabet latin --rare 0 --vary 0.05 --min-length 1"
    files = ["-o", inputs / "receipts", "--fonts", fonts, "--corpus", corpus]
    if status := main(["synth", *options.split(), "--max-length", "34", *map(str, files)]):
        sys.exit(status)
    return inputs / "receipts"


def prepare(data: Path, inputs: Path) -> list[str]:
    printed = data / "open/print/train"
    folders = [printed, data / "fraktur/train", data / "typewriter/train"]
    folders.append(write_found_lines(data / "open/pages/train", printed, inputs / "found"))
    folders.append(write_poor_copies(printed, 0.3, inputs / "poor"))
    labels = write_labels(folders, print_label, inputs / "labels.tsv")
    fonts = add_google_fonts(TYPEFACES, gather_fonts(PRINT, inputs / "fonts", UNLIKE_PRINT))
    return [
        "+experiment=starter",
        "dataset=mixed",
        f"dataset.train=[{labels},{render_receipts(data, inputs)}]",
        f"dataset.synth.fonts={fonts}",
        f"dataset.synth.corpus={build_corpus(data, PROSE, inputs / 'corpus.txt')}",
        "dataset.synthetic_share=0.42",
        "dataset.val_share=0.02",
        "dataset.cache_mb=3000",
    ]


if __name__ == "__main__":
    reproduce("starter", __doc__, prepare, finish)
