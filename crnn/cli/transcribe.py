"""Cut scans into lines, and type or correct their labels in a browser.

Each confirmed line is saved at once, as a .gt.txt file beside its image. Stop with Ctrl+C; the
same command continues. With --model, the lines that are left are guessed anew.
"""

import argparse
import re
import shlex
import threading
import webbrowser
from contextlib import suppress

from crnn.cli.data_cut import add_cutting_arguments, cut
from crnn.errors import tell

EXAMPLE = "crnn transcribe scans/ -o typed/"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cutting_arguments(parser)
    parser.add_argument("--port", type=int, metavar="N", help="default: one that is free")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> int:
    from crnn.browser.server import editor, listen
    from crnn.labelling.folder import LineFolder
    from crnn.labelling.priority import most_instructive_first
    from crnn.reading.inputs import Inputs

    inputs = Inputs(args.paths)
    with listen(args.port, args.output) as listener, LineFolder.locked(args.output) as folder:
        status, spec = cut(args, inputs, folder)
        command = training_command(str(args.output), args.model)
        queue = most_instructive_first(folder)
        server, address = editor(listener, folder, queue, spec.direction, command)
        tell("Open this address in a browser on this computer. Ctrl+C stops.")
        with suppress(KeyboardInterrupt):
            print(address, flush=True)
            if not args.no_browser:
                # A browser that runs in the terminal would not return.
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()
        labels = sum(folder.state(line) == "confirmed" for _, line in queue)
        tell(f"\n{labels:,} of {len(queue):,} lines have a label. To train on them:\n  {command}")
    return status


def training_command(folder: str, model: str | None) -> str:
    """It starts from a bundled model: one of the user's may have learned the held-out lines."""
    experiment = "handwriting" if model == "handwriting" else "lines"
    if not re.fullmatch(r"[A-Za-z./][\w./-]*", folder, re.ASCII):
        folder = '"' + folder.replace('"', '\\"') + '"'
    return f"python -m crnn.train +experiment={experiment} {shlex.quote(f'dataset.train={folder}')}"
