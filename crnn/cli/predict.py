"""Read images of lines or words, folders of them, and the lines of PAGE XML or ALTO.

By default, prints path<TAB>text<TAB>confidence, sorted by path.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from crnn.cli.decoder_options import add_decoder_arguments, decoder_options
from crnn.cli.model_options import add_model_arguments, recognizer_from
from crnn.cli.outputs import check_output
from crnn.cli.progress import progress
from crnn.errors import ALL_DONE, SOME_FAILED, CrnnError, ImageError

if TYPE_CHECKING:
    from crnn.outputs.tables import Writer
    from crnn.reading.inputs import Document, Inputs, Outcome

EXAMPLE = "crnn predict scans/ --model runs/mine -o results.csv"
FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".csv": "csv", ".xml": "xml"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="an image, an XML file, or a folder of them")
    add("-o", "--output", metavar="FILE", help="for txt and xml, a folder that mirrors the input")
    add(
        "--format",
        choices=("tsv", "jsonl", "csv", "txt", "xml"),
        help="txt is a text file for each input, and xml a filled-in copy (default: by -o, or tsv)",
    )
    add_model_arguments(parser)
    add_decoder_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.outputs.copies import OutputError
    from crnn.reading.inputs import Inputs, read_documents

    inputs = Inputs(args.paths)
    recognizer = recognizer_from(args, decoder_options(args))
    status = ALL_DONE
    with ExitStack() as stack:
        write = _writer(args, inputs, stack)
        # Rows that go to the terminal are progress enough, and would tear the bar.
        shown = bool(args.output or args.format == "txt" or not sys.stdout.isatty())
        bar = stack.enter_context(progress(len(inputs), "file", shown))
        for document, outcomes in read_documents(recognizer, inputs):
            faults = list(_faults(document, outcomes))
            if not all(isinstance(outcome, ImageError) for outcome in outcomes):
                try:
                    write(document, outcomes)
                except OutputError as error:
                    faults.append(str(error))
            for fault in faults:
                bar.write(f"error: {fault}", file=sys.stderr)
                status = SOME_FAILED
            bar.update()
    return status


def _faults(document: "Document", outcomes: "list[Outcome]") -> Iterator[str]:
    if document.fault:
        yield str(document.fault)
    for part, outcome in zip(document.parts, outcomes, strict=True):
        name = document.name(part)
        if isinstance(outcome, ImageError):
            yield f"{name}: {str(outcome).removeprefix(f'{document.path}: ')}"
        elif not outcome:
            yield f"{name}: no reading fits the lexicon, pattern or allowed symbols"


def _writer(args: argparse.Namespace, inputs: "Inputs", stack: ExitStack) -> "Writer":
    from crnn.outputs import copies, tables

    output = Path(args.output) if args.output and args.output != "-" else None
    kind = args.format or (_implied_format(args.output, inputs) if output else "tsv")
    if kind == "txt":
        return copies.text_writer(output, inputs.paths)
    if kind == "xml":
        if not inputs.xml_count:
            raise CrnnError("xml output fills in PAGE XML or ALTO, and the input has neither")
        if not output or (output.suffix.lower() == ".xml" and len(inputs) > 1):
            raise CrnnError("give -o a folder for the filled-in copies")
        return copies.xml_writer(output, inputs.paths)
    stream = stack.enter_context(_open_table(output, kind, inputs)) if output else sys.stdout
    writers = {"tsv": tables.tsv_writer, "csv": tables.csv_writer, "jsonl": tables.jsonl_writer}
    return writers[kind](stream)


def _implied_format(output: str, inputs: "Inputs") -> str:
    suffix = Path(output).suffix.lower()
    is_folder = os.path.isdir(output) or output.endswith(("/", os.sep))
    if inputs.xml_count == len(inputs) and (is_folder or not (suffix or os.path.exists(output))):
        return "xml"
    return "txt" if is_folder else FORMAT_OF_SUFFIX.get(suffix, "tsv")


@contextmanager
def _open_table(path: Path, kind: str, inputs: "Inputs") -> Iterator[TextIO]:
    """Written as results come, so that an interrupted run keeps them."""
    check_output(path, inputs.paths)
    # Without a byte order mark, Excel takes CSV for a legacy encoding.
    encoding = "utf-8-sig" if kind == "csv" else "utf-8"
    try:
        with path.open("w", encoding=encoding, errors="surrogateescape", newline="") as file:
            yield file
    except OSError as error:
        raise CrnnError(f"cannot write {path}: {error.strerror or error}") from error
