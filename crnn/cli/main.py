"""Picks the subcommand. Only its own module is imported, which keeps start-up short."""

import argparse
import codecs
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from crnn.errors import exit_status
from crnn.machine import keep_freed_memory

# name: (module, summary). A module has `add_arguments(parser)`, `run(args)` and an `EXAMPLE`.
COMMANDS = {
    "predict": ("predict", "read lines, pages, PDFs and folders of them"),
    "evaluate": ("evaluate", "measure a model's errors on a labelled dataset"),
    "audit": ("audit", "find the labels that are probably wrong"),
    "align": ("align", "find where each symbol and word of known text stands"),
    "data": ("data", "list, check, preview or pack a dataset, or cut one from pages"),
    "transcribe": ("transcribe", "type the labels of scans in a browser"),
    "lm": ("lm", "estimate a character n-gram language model"),
    "tune": ("tune", "find a language model's best weight and insertion bonus"),
    "synth": ("synth", "render labelled lines"),
    "export": ("export", "write a model as ONNX, optionally in int8"),
    "import": ("import_", "convert crnn.pytorch weights"),
    "doctor": ("doctor", "check this installation"),
}

EPILOG = """example:
  crnn predict scans/ --model runs/mine

To train, see: python -m crnn.train --help"""


def _bytes_or_escapes() -> str:
    """An undecodable file name keeps its bytes, and any other lone surrogate is spelled out."""

    def handle(error: UnicodeError) -> tuple[str | bytes, int]:
        assert isinstance(error, UnicodeEncodeError | UnicodeDecodeError)
        try:
            return codecs.lookup_error("surrogateescape")(error)
        except UnicodeEncodeError:
            return codecs.backslashreplace_errors(error)

    codecs.register_error("crnn", handle)
    return "crnn"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results are UTF-8 whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors=_bytes_or_escapes())
    return exit_status(lambda: _run(arguments))


def program() -> int:
    """`main`, in a process of our own, which can be tuned for it."""
    # NumPy's threads would spin as they start, and our products are too small for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage.
    gc.set_threshold(50_000)
    # A thread that is back from decoding or the network should not wait long for Python's lock.
    sys.setswitchinterval(0.0005)
    keep_freed_memory()
    status = main()
    if "torch" not in sys.modules:  # Its compiler would list all that is left as leaks.
        gc.freeze()  # Spares the exit a last collection.
    return status


def _run(arguments: list[str]) -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(prog="crnn", epilog=EPILOG, formatter_class=layout)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=layout)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"crnn.cli.{module_name}")
            command.description = module.__doc__
            command.epilog = f"example:\n  {module.EXAMPLE}"
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    args = parser.parse_args(arguments)
    return int(args.run(args))
