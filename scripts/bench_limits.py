"""Reads inputs at and beyond the stated limits, with 4 GB of memory and two CPU-minutes at most.

python scripts/bench_limits.py [WORD...]
"""

import resource
import struct
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pikepdf
from measuring import CRNN, measure
from PIL import Image
from sweep_pages import set_column

from crnn.engines.factory import open_engine
from crnn.images import MAX_PIXELS
from crnn.lines import MAX_LINE_WIDTH
from crnn.tiff import MAX_PAGES

CAPS = [(resource.RLIMIT_DATA, 4 * 10**9), (resource.RLIMIT_CPU, 120)]


def large_page(share: float, mode: str, path: Path) -> None:
    page = Image.new("L", (10_000, int(share * MAX_PIXELS) // 10_000), 240)
    set_column(page, (500, 500), 9000, 100, 100)
    page.convert(mode).save(path, compress_level=1, resolution=500)


def long_line(share: float, path: Path) -> None:
    geometry = open_engine("starter").spec.geometry
    line = Image.new("L", (int(share * MAX_LINE_WIDTH / geometry.stretch), geometry.height), 240)
    set_column(line, (0, 0), line.width, 3 * geometry.height // 4, 1)
    line.save(path)


def empty_pdf(pages: int, side: int, path: Path) -> None:
    pdf = pikepdf.new()
    page = {"Type": pikepdf.Name.Page, "Parent": pdf.Root.Pages, "MediaBox": [0, 0, side, side]}
    pdf.Root.Pages.Kids = [pdf.make_indirect(pikepdf.Dictionary(**page)) for _ in range(pages)]
    pdf.Root.Pages.Count = pages
    pdf.save(path)


def dots_tiff(pages: int, path: Path) -> None:
    """Each page is one pixel. Pillow's writer takes quadratic time."""
    tags = {256: 1, 257: 1, 258: 8, 262: 1, 273: 0, 278: 1, 279: 1}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    page = struct.pack("<H", len(tags)) + entries
    starts = [8 + at * (len(page) + 4) for at in range(pages)]
    chain = (page + struct.pack("<I", following) for following in [*starts[1:], 0])
    path.write_bytes(b"II*\0" + struct.pack("<I", 8) + b"".join(chain))


# name: (file, writer, exit status)
CASES: dict[str, tuple[str, Callable[[Path], None], int]] = {
    "A colour PNG of 150 million pixels": ("a.png", partial(large_page, 1, "RGB"), 0),
    "A PDF with such an image": ("a.pdf", partial(large_page, 1, "L"), 0),
    "A JPEG of 1% more": ("a.jpg", partial(large_page, 1.01, "L"), 1),
    "A PDF with an image of 1% more": ("a.pdf", partial(large_page, 1.01, "L"), 1),
    "A PDF's page of 5 metres square": ("a.pdf", partial(empty_pdf, 1, 14_400), 0),
    "A line of 99,000 columns": ("a.png", partial(long_line, 0.99), 0),
    "A line of 101,000 columns": ("a.png", partial(long_line, 1.01), 1),
    "A PDF of 50,000 tiny pages": ("a.pdf", partial(empty_pdf, MAX_PAGES, 3), 0),
    "A PDF of 50,001 pages": ("a.pdf", partial(empty_pdf, MAX_PAGES + 1, 3), 1),
    "A TIFF of 50,000 tiny pages": ("a.tif", partial(dots_tiff, MAX_PAGES), 0),
    "A TIFF of 50,001 pages": ("a.tif", partial(dots_tiff, MAX_PAGES + 1), 1),
}


def main() -> None:
    print("| Input | Outcome | CPU seconds | Peak MB |\n|---|---|--:|--:|")
    for name, (file, write, status) in CASES.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            write(path := Path(scratch, file))
            run = measure([*CRNN, "predict", path], statuses=[status], caps=CAPS)
        if status and "limit" not in run.messages:
            sys.exit(f"{name}: the limit is not named in {run.messages}")
        rows = run.output.count("\n")
        outcome = "Refused" if status else f"{rows:,} row{'s' * (rows != 1)}"
        print(f"| {name} | {outcome} | {run.cpu_seconds:.1f} | {run.megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
