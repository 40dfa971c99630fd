"""Estimate a character n-gram model for --lm, from plain text or from a dataset's labels.

Each line of text is one sentence. The smoothing is modified Kneser-Ney; the output is ARPA.
"""

import argparse
import gzip
import re
from pathlib import Path

from crnn.cli.dataset_options import tell_skipped
from crnn.cli.outputs import add_force_argument, outputs_from
from crnn.data.dataset import read_dataset
from crnn.data.formats import FORMATS
from crnn.decoding.kneser_ney import DEFAULT_ORDER, estimate_arpa
from crnn.errors import ALL_DONE, CrnnError, tell
from crnn.files import read_text
from crnn.text import TextRules

EXAMPLE = "crnn lm lines/train -o labels.arpa"

_LABEL_FILES = (".tsv", ".csv", ".json", ".jsonl", ".xml", ".mdb", ".parquet")
_IMAGE_NAME = re.compile(r"\.(png|jpe?g|tiff?|bmp|webp|gif)\b", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="SOURCE", help="a text file or a dataset")
    add("-o", "--output", required=True, type=Path, metavar="FILE", help=".arpa or .arpa.gz")
    add("--order", type=int, default=DEFAULT_ORDER, metavar="N", help="default: %(default)s")
    add(
        "--format",
        choices=("text", *FORMATS),
        default="auto",
        metavar="FORMAT",
        help="text, or a dataset format (default: a file is text unless it lists images)",
    )
    add("--encoding", default="utf-8", help="default: %(default)s")
    add("--model", help="normalise the text as this model's labels were (default: NFC)")
    add_force_argument(parser)


def run(args: argparse.Namespace) -> int:
    outputs = outputs_from(args)
    outputs.check(args.output, "arpa")
    rules = _rules(args.model)
    lines = (line for path in args.sources for line in _lines(path, args.format, args.encoding))
    sentences = [rules.apply(" ".join(line.split())) for line in lines if line.strip()]
    if not sentences:
        raise CrnnError(f"{', '.join(map(str, args.sources[:3]))} has no text")
    pieces = map(str.encode, estimate_arpa(sentences, args.order))
    with outputs.open(args.output, "arpa") as file:
        if args.output.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as packed:
                packed.writelines(pieces)
        else:
            file.writelines(pieces)
    symbols = sum(map(len, sentences))
    tell(f"wrote {args.output} from {len(sentences):,} lines with {symbols:,} symbols")
    return ALL_DONE


def _rules(model: str | None) -> TextRules:
    if model is None:
        return TextRules()
    from crnn.loading import load

    return load(model, device="cpu").spec.text


def _lines(path: Path, format: str, encoding: str) -> list[str]:
    if format == "text":
        return read_text(path, encoding).split("\n")
    try:
        dataset = read_dataset(path, format, encoding)
    except CrnnError:
        if format != "auto" or not path.is_file() or path.suffix.lower() in _LABEL_FILES:
            raise
        lines = [line for line in _lines(path, "text", encoding) if line.strip()]
        if 2 * sum(map(bool, map(_IMAGE_NAME.search, lines))) > len(lines):
            raise  # A label list whose images are missing. Its paths are no language.
        tell(f"note: reading {path} as plain text")
        return lines
    for note in dataset.notes:
        tell(f"note: {note}")
    tell_skipped(dataset.skipped)
    return [sample.text for sample in dataset]
