"""Joins each page's text into one paragraph, and counts the labels that `data cut` gets back.

python scripts/bench_cut.py ../shared/data/open/pages/val/print
"""

import argparse
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import CRNN, measure

from crnn.data.dataset import read_dataset
from crnn.evaluation.pages import true_pages
from crnn.images import open_image
from crnn.labelling.folder import LineFolder
from crnn.pages.layout import Box, TextLine, box_around

BROKEN_WORD = re.compile(r"(?<=[^\W\d])[-¬] (?=[a-zà-ÿ])")


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""

    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    shared = area(*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))
    return shared / (area(*first) + area(*second) - shared or 1)


def labels(cut: Path, truth: dict[str, list[TextLine]]) -> Iterator[tuple[str, TextLine]]:
    """Each label, beside the true line that its own overlaps most."""
    folder, images = LineFolder(cut), list(truth)
    for page in (page for page in folder.pages.values() if page.size):
        image = images[int(page.lines[0].file[:4])]
        scale = open_image(image).width / page.size[0]
        for line in page.lines:
            if label := folder.label(line):
                box = box_around((x * scale, y * scale) for x, y in line.outline)
                nearest = max(truth[image], key=lambda true: overlap(box, true.box))
                yield label, nearest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", help="page images with PAGE XML or ALTO")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--show", action="store_true", help="print the labels that are not exact")
    args = parser.parse_args()
    truth = true_pages(read_dataset(args.pages))
    total = sum(map(len, truth.values()))
    print(f"| Transcript | Of {total:,} lines, labelled | Exact | Part of a line | CPU s |")
    print("|---|--:|--:|--:|--:|")
    for name, mended in (("One paragraph", False), ("The same, with broken words joined", True)):
        with tempfile.TemporaryDirectory() as scans, tempfile.TemporaryDirectory() as cut:
            for number, (image, lines) in enumerate(truth.items()):
                copy = Path(shutil.copy(image, f"{scans}/{number:04}{Path(image).suffix}"))
                text = " ".join(line.text for line in lines)
                text = BROKEN_WORD.sub("", text) if mended else text
                copy.with_suffix(".txt").write_text(text, encoding="utf-8")
            run = measure([*CRNN, "data", "cut", scans, "-o", cut, "--model", args.model])
            found = list(labels(Path(cut), truth))
        labelled = len({id(line) for _, line in found}) / total
        pairs = [(label, " ".join(line.text.split())) for label, line in found]
        if mended:  # A transcript without the hyphen cannot say which sign stood for it.
            pairs = [(label.replace("¬", "-"), true.replace("¬", "-")) for label, true in pairs]
        wrong = [pair for pair in pairs if pair[0] != pair[1]]
        exact = 1 - len(wrong) / len(pairs)
        parts = sum(label in true for label, true in wrong) / len(pairs)
        print(f"| {name} | {labelled:.1%} | {exact:.1%} | {parts:.1%} | {run.cpu_seconds:.1f} |")
        for label, true in wrong if args.show else ():
            print(f"  label {label}\n  truth {true}")


if __name__ == "__main__":
    main()
