"""Render labelled lines into a folder: PNG images, each with its text in a .gt.txt file."""

import argparse
from pathlib import Path
from typing import get_args

import msgspec

from crnn.alphabet import NAMED, Alphabet
from crnn.cli.outputs import add_force_argument
from crnn.data.synth.options import Style, SynthOptions
from crnn.errors import ALL_DONE, CrnnError, tell
from crnn.text import TextRules

EXAMPLE = "crnn synth -o rendered/ --count 500 --corpus novel.txt --fonts system"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("-n", "--count", type=int, default=1000, help="lines (default: 1000)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same lines")
    parser.add_argument(
        "--alphabet", help=f"{', '.join(NAMED)} or a file (default: the symbols of the text)"
    )
    add_force_argument(parser)
    defaults = SynthOptions()

    def option(name: str, meaning: str, **details: object) -> None:
        default = getattr(defaults, name.replace("-", "_"))
        shown = f"{meaning} (default: {default})" if default else meaning
        parser.add_argument(f"--{name}", help=shown, **details)  # type: ignore[arg-type]

    several = {"nargs": "+", "action": "extend"}
    option("style", "how the images look", choices=get_args(Style))
    option("fonts", "font files, folders, system or builtin", metavar="PATH", **several)
    option("size", "pixels from the ascenders to the descenders", type=int)
    option("corpus", "running text to cut lines from", metavar="FILE", **several)
    option("words", "a list with one entry a line", metavar="FILE", **several)
    option("pattern", "a regular expression, date, time, amount, number or code", **several)
    option("encoding", "of the text files")
    option("invented", "lines made up from the alphabet", type=float, metavar="SHARE")
    option("min-length", "symbols in a line of running text", type=int, metavar="N")
    option("max-length", "symbols in a line of running text", type=int, metavar="N")
    option("max-words", "words in a line of running text", type=int, metavar="N")
    option("vary", "lines given capitals, figures or brackets", type=float, metavar="SHARE")
    option("rare", "lines given scarce symbols", type=float, metavar="SHARE")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from crnn.data.synth.dataset import SyntheticDataset

    if args.count < 1:
        raise CrnnError(f"--count is {args.count} and must be at least 1")
    folder: Path = args.output
    if folder.exists() and any(folder.iterdir()) and not args.force:
        raise CrnnError(f"{folder} is not empty; choose a new folder, or give --force")
    dataset = SyntheticDataset(_options(args), _symbols(args), args.seed, args.count)
    folder.mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(tqdm(dataset, unit="line", disable=None, leave=False)):
        stem = f"{index:0{max(6, len(str(args.count)))}}"
        sample.image.open().save(folder / f"{stem}.png", compress_level=1)
        (folder / f"{stem}.gt.txt").write_bytes(f"{sample.text}\n".encode())
    used = f"symbols: {len(dataset.symbols):,}, faces: {len(dataset.fonts.faces)}"
    tell(f"wrote {args.count:,} lines to {folder} ({used})")
    return ALL_DONE


def _options(args: argparse.Namespace) -> SynthOptions:
    given = {name: getattr(args, name) for name in SynthOptions.__struct_fields__}
    try:
        return msgspec.convert({k: v for k, v in given.items() if v is not None}, SynthOptions)
    except msgspec.ValidationError as error:
        fault, _, name = str(error).partition(" - at `$.")
        flag = f"--{name.rstrip('`').replace('_', '-')}: " if name else ""
        raise CrnnError(flag + fault) from error


def _symbols(args: argparse.Namespace) -> str | None:
    if args.alphabet is None:
        return None
    return Alphabet.named_or_file(args.alphabet, args.encoding or "utf-8", TextRules()).symbols
