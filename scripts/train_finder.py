"""Reproduce the line finder on Debian 12. Run it again to go on after a stop.

python scripts/train_finder.py ../shared/data [OVERRIDE...]
"""

import re
import shutil
from pathlib import Path

from bundled_corpus import build_corpus, other_scripts
from bundled_fonts import HANDWRITING, OTHER_SCRIPTS, PRINT, UNLIKE_PRINT, gather_fonts
from bundled_training import reproduce

from crnn.weights import INT8_FILE, ONNX_FILE, WEIGHTS_FILE

# In thousands of symbols.
PROSE = {"novel": 150, "other": 15, "screen": 40, "receipt": 80}
UNUSED = re.compile(
    rf"{UNLIKE_PRINT.pattern}|Noto(?!(Sans|Serif|Naskh|Kufi)(Arabic|Hebrew|Devanagari|Thai)?-)"
)


def prepare(data: Path, inputs: Path) -> list[str]:
    fonts = gather_fonts(f"{PRINT} {HANDWRITING} {OTHER_SCRIPTS}", inputs / "fonts", UNUSED)
    corpus = build_corpus(data, PROSE, inputs / "corpus.txt")
    with corpus.open("a", encoding="utf-8") as file:
        file.write("\n" + other_scripts(22_000))
    return [
        *("+experiment=finder", "init=none", "epochs=80", "optimizer.lr=0.015"),
        f"dataset.train={data / 'open/pages/train'}",
        "dataset.val_share=0.04",
        f"dataset.synth.fonts={fonts}",
        f"dataset.synth.corpus={corpus}",
    ]


def ship(run: Path, inputs: Path, folder: Path) -> None:
    shutil.copy(run / WEIGHTS_FILE, folder)
    graph = next(file for file in (run / INT8_FILE, run / ONNX_FILE) if file.is_file())
    shutil.copy(graph, folder / ONNX_FILE)


if __name__ == "__main__":
    reproduce("finder", __doc__, prepare, ship)
