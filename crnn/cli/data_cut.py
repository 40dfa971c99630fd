"""`crnn data cut`, which `crnn transcribe` also starts with."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from crnn.cli.model_options import add_layout_arguments, add_model_arguments, recognizer_from
from crnn.errors import ALL_DONE, SOME_FAILED, CrnnError, tell

if TYPE_CHECKING:
    from crnn.labelling.folder import LineFolder
    from crnn.reading.inputs import Inputs
    from crnn.spec import ModelSpec


def add_cutting_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a scan, a PDF, page XML, or a folder of them")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="for the lines")
    add("--encoding", default="utf-8", help="of the transcripts (default: utf-8)")
    add("--force", action="store_true", help="replace labels that differ from the known text")
    add_layout_arguments(parser)
    add_model_arguments(parser)
    parser.set_defaults(model=None)


def run_cut(args: argparse.Namespace) -> int:
    from crnn.labelling.folder import LineFolder
    from crnn.reading.inputs import Inputs

    inputs = Inputs(args.paths)
    with LineFolder.locked(args.output) as folder:
        return cut(args, inputs, folder)[0]


def cut(
    args: argparse.Namespace, inputs: "Inputs", folder: "LineFolder"
) -> tuple[int, "ModelSpec"]:
    """The exit status, and the model's spec. Only a model that is asked for guesses anew."""
    from tqdm import tqdm

    from crnn.bundled import file_digest, find_model
    from crnn.data.skipped import summarise
    from crnn.labelling.cutting import Cutter
    from crnn.labelling.known_text import KnownText

    chosen = argparse.Namespace(**vars(args) | {"model": args.model or "starter"})
    recognizer = recognizer_from(chosen)
    known = KnownText(folder, set(args.paths), args.encoding, args.force)
    cutter = Cutter(folder, recognizer, file_digest(find_model(chosen.model)), known)
    again = cutter.guess_again() if args.model else ()
    for pages in (again, cutter.cut(inputs.sources(), args.layout)):
        for _ in tqdm(pages, unit=" pages", disable=None, delay=0.5, leave=False):
            pass
    faults = cutter.faults + known.faults
    for fault in faults:
        tell(f"error: {fault}")
    if not (entries := folder.entries()):
        raise CrnnError(f"no line was found in {', '.join(args.paths[:3])}")
    if known.unmatched:
        tell(f"left {len(known.unmatched):,} lines of transcribed pages without a label:")
        tell(summarise(known.unmatched, examples=10))
    if known.kept:
        tell(f"kept {known.kept:,} labels that differ from the known text; --force replaces them")
    labels = sum(folder.state(line) == "confirmed" for _, line in entries)
    tell(
        f"cut {cutter.new_lines:,} lines and wrote {known.labelled:,} labels; "
        f"{folder.path} has {len(entries):,} lines, {labels:,} of them labelled"
    )
    return SOME_FAILED if faults else ALL_DONE, recognizer.spec
