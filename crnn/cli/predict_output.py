"""What `predict`'s `-o` and `--format` ask for."""

import argparse
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crnn.cli.outputs import outputs_from
from crnn.errors import CrnnError
from crnn.files.kinds import BESIDE_SUFFIX
from crnn.files.rows import PREDICTION_COLUMNS, csv_row

if TYPE_CHECKING:
    from crnn.outputs.writers import Writer
    from crnn.reading.inputs import Inputs
    from crnn.reading.sources import PageSource

TABLES = ("tsv", "jsonl", "csv")
SUFFIXES = {
    "txt": (".txt",),
    "xml": (".xml",),
    "page": (".xml",),
    "alto": (".xml",),
    "hocr": (".hocr", ".html", ".htm", ".xhtml"),
    "pdf": (".pdf",),
}
FORMATS = (*TABLES, *SUFFIXES)
_ONE_PAGE_A_FILE = ("xml", "page", "alto")
_IMPLIED = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".pdf": "pdf"}


def format_of(args: argparse.Namespace, inputs: "Inputs") -> str:
    from crnn.reading.sources import is_pdf_name

    output = _output(args)
    if args.format or not output:
        return args.format or "tsv"
    suffix, fills = output.suffix.lower(), inputs.xml_count == len(inputs) and args.layout != "page"
    if _is_folder(args) or (fills and not suffix and not output.exists()):
        return "xml" if fills else "txt"
    if suffix == ".json":
        raise CrnnError(f"{output}: JSON is written as a row for each line; end it in .jsonl")
    if suffix == ".txt" and all(map(is_pdf_name, inputs.files())):
        return "txt"
    if suffix == ".xml":
        return "xml" if fills else "page"
    return "hocr" if suffix in SUFFIXES["hocr"] else _IMPLIED.get(suffix, "tsv")


@contextmanager
def writer_for(args: argparse.Namespace, kind: Any, inputs: "Inputs") -> "Iterator[Writer]":
    from crnn.outputs.writers import FileWriter, TableWriter

    output, outputs = _output(args), outputs_from(args)
    if args.resume and not output and (kind != "txt" or args.output):
        raise CrnnError("--resume continues an output; name it with -o")
    if kind not in TABLES:
        yield FileWriter(kind, _places(args, kind, inputs), outputs, args.resume)
    elif output:
        with outputs.table(output, kind, resume=args.resume) as table:
            yield TableWriter(kind, table)
    else:
        sys.stdout.write(csv_row(PREDICTION_COLUMNS) if kind == "csv" else "")
        yield TableWriter(kind, None)


def _places(
    args: argparse.Namespace, kind: Any, inputs: "Inputs"
) -> "Callable[[PageSource], Path | None]":
    from crnn.outputs.places import Mirror

    output, by_page = _output(args), kind in _ONE_PAGE_A_FILE
    if kind == "xml" and (not inputs.xml_count or args.layout == "page"):
        raise CrnnError("xml fills in the lines of given PAGE XML or ALTO; try --format page")
    if kind == "txt" and not args.output:
        return Mirror(None, inputs.paths, BESIDE_SUFFIX)
    if output and not _is_one_file(args, kind):
        if output.exists() and not output.is_dir():
            raise CrnnError(f"{output} is a file; give -o a folder or a {SUFFIXES[kind][0]} file")
        return Mirror(output, inputs.paths, SUFFIXES[kind][0], by_page=by_page)
    if not output and kind in ("pdf", "xml"):
        raise CrnnError(f"give -o a {SUFFIXES[kind][0]} file or a folder")
    first, *others = itertools.islice(inputs.sources(), 2)
    if by_page and others:
        raise CrnnError("an XML file holds one page; give -o a folder")
    if args.resume and len(inputs) > 1:
        raise CrnnError(f"--resume cannot add to {output}; give -o a folder, for a file an input")
    if output:
        filled = first.marked.kind if first.marked else "page"
        outputs_from(args).check(output, filled if kind == "xml" else kind)
    return lambda source: output


def _output(args: argparse.Namespace) -> Path | None:
    return Path(args.output) if args.output and args.output != "-" else None


def _is_folder(args: argparse.Namespace) -> bool:
    return os.path.isdir(args.output) or args.output.endswith(("/", os.sep))


def _is_one_file(args: argparse.Namespace, kind: str) -> bool:
    """A name such as `out.json` is a file's too, and is then refused for its suffix."""
    from crnn.files import is_stream
    from crnn.files.outputs import names_a_format

    output = Path(args.output)
    is_named = output.suffix.lower() in SUFFIXES[kind] or names_a_format(output)
    return not _is_folder(args) and (is_named or is_stream(output))
