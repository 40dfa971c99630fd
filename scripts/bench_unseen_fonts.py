"""Trains on rendered Chinese and Arabic alone, and reads lines in a font that training never saw.

    python scripts/bench_unseen_fonts.py [--only chinese]

It needs Debian's libfribidi0, and its packages named `fonts-` and each name in SCRIPTS. The text is
random letters, so the network can use only their shapes.
"""

import argparse
import json
import string
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from measuring import CRNN, TRAIN, measure


class Script(NamedTuple):
    symbols: str
    fonts: str
    unseen_font: str
    options: dict[str, object]
    epochs: int


def commonest_hanzi() -> str:
    """The 3,755 of GB 2312's first level."""
    codes = [bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF)]
    return b"".join(codes[:3755]).decode("gb2312")


ARABIC_LETTERS = "".join(map(chr, [*range(0x621, 0x63B), *range(0x641, 0x64B)]))
SCRIPTS = {
    "chinese": Script(
        commonest_hanzi(),
        "noto-cjk wqy-microhei wqy-zenhei arphic-gkai00mp lxgw-wenkai",
        "arphic-gbsn00lp",
        {"style": "clean", "min_length": 4, "max_length": 12, "vary": 0, "rare": 0},
        epochs=6,
    ),
    "arabic": Script(
        f" {ARABIC_LETTERS}{string.digits}",
        "hosny-amiri sil-lateef sil-harmattan kacst-one freefont-otf dejavu-core",
        "sil-scheherazade",
        {"style": "print", "max_length": 40, "vary": 0.2},
        epochs=2,
    ),
}


def font_files(packages: str) -> list[str]:
    listing = ["dpkg", "--listfiles", *(f"fonts-{name}" for name in packages.split())]
    paths = subprocess.check_output(listing, text=True).splitlines()
    return [path for path in paths if path.endswith((".ttf", ".otf", ".ttc"))]


def report(name: str, script: Script, folder: Path) -> None:
    alphabet, test, run = (folder / f"{name}-{part}" for part in ("symbols.txt", "test", "run"))
    alphabet.write_text(script.symbols, encoding="utf-8")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in script.options.items()]
    flags += ["--alphabet", str(alphabet), "--seed=1", "--count=500"]
    measure([*CRNN, "synth", "-o", test, *flags, "--fonts", *font_files(script.unseen_font)])
    options = {**script.options, "fonts": f"[{','.join(font_files(script.fonts))}]"}
    settings = [f"dataset.synth.{key}={value}" for key, value in options.items()]
    settings += [f"alphabet.path={alphabet}", f"epochs={script.epochs}", f"out={run}"]
    training = measure([*TRAIN, "dataset=synthetic", "init=none", *settings])
    seen = json.loads((run / "summary.json").read_text())["cer"]
    unseen = json.loads(measure([*CRNN, "evaluate", test, "--model", run, "--json"]).output)["cer"]
    size = f"{len(script.symbols):,} | {10_000 * script.epochs:,} | {training.cpu_seconds / 60:.0f}"
    print(f"| {name.title()} | {size} | {seen:.2%} | {unseen:.2%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    names = parser.parse_args().only
    print("| Script | Symbols | Lines | CPU-minutes | CER, training fonts | CER, unseen font |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            report(name, SCRIPTS[name], Path(folder))


if __name__ == "__main__":
    main()
