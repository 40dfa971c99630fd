"""The real lines of the bundled models, with their sources' labels brought to one convention."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import median

from PIL import Image

from crnn.data.dataset import read_dataset
from crnn.data.formats.locate import ImageFinder
from crnn.engines.finder import load_finder
from crnn.images import open_image
from crnn.pages.crop import cut_line
from crnn.pages.layout import TextLine
from crnn.pages.marked import read_marked
from crnn.pages.matching import match_lines

TYPED = re.compile(r"ehri|tapus|stanford-typed|typewriter")
BLACKLETTER = re.compile(r"fraktur|ajax")
"""Sources by their folders' names. `ajax` has a long s only where it is set in blackletter."""
MARKUP = re.compile(r"[\^⟦⟧<>\[\]{}]")
ON_A_KEYBOARD = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")


def print_label(label: str, source: str) -> str:
    label = _common(label)
    if TYPED.search(source):
        return label.translate(ON_A_KEYBOARD)
    if "fraktur" in source:  # Some books write the hyphen at a line's end as a dash.
        label = re.sub(r"(?<=\w)—$", "-", label)
    if not BLACKLETTER.search(source):
        label = label.replace("ſ", "s")
    return re.sub(r" ([,:;!?])", r"\1", label.replace("'", "’"))


def handwriting_label(label: str, source: str) -> str:
    return _common(label).replace("ſ", "s").translate(ON_A_KEYBOARD)


def _common(label: str) -> str:
    label = label.replace("\u0364", "\u0308").replace("…", "...").replace("⸗", "-")
    return unicodedata.normalize("NFC", re.sub(r"(?<=\w)[=¬]$", "-", label.strip()))


def write_labels(folders: list[Path], convention: Callable[[str, str], str], path: Path) -> Path:
    """A list of the folders' images, with their labels as `convention` writes them."""
    with path.open("w", encoding="utf-8") as file:
        for folder in folders:
            for sample in read_dataset(folder):
                image = sample.image.path
                file.write(
                    f"{image}\t{convention(sample.text, f'{folder.parent.name}/{sample.id}')}\n"
                )
    return path


def write_found_lines(pages: Path, sources: Path, folder: Path) -> Path:
    """Lines as the finder cuts them, from each page as it is and from a poor scan of it.

    Only the sources that have a folder in `sources` are taken.
    """
    finder, rng = load_finder(), Random(0)
    for path in sorted(pages.glob("*/*.xml")):
        if not (sources / path.parent.name).is_dir():
            continue
        page = read_marked(path, ImageFinder().find)
        image, target = open_image(page.image_path), folder / path.parent.name
        target.mkdir(parents=True, exist_ok=True)
        height = median(line.box[3] - line.box[1] for line in page.layout.lines if line.outline)
        for name, scan in (("", image), ("-poor", _poor(rng, image, height))):
            true = [line for line in page.layout.resized(scan.size).lines if line.outline]
            for one, found in _found_whole(true, finder(scan).lines):
                if one.text and not MARKUP.search(one.text):
                    stem = target / f"{path.stem}-{found.id}{name}"
                    cut_line(scan, found).image.save(f"{stem}.png")
                    Path(f"{stem}.gt.txt").write_text(one.text, encoding="utf-8")
    return folder


def _found_whole(
    true: list[TextLine], found: list[TextLine]
) -> Iterator[tuple[TextLine, TextLine]]:
    """A found line that ends elsewhere does not show the text of the label."""
    for one, other in match_lines([line.box for line in true], [line.box for line in found]):
        offset = max(abs(found[other].box[side] - true[one].box[side]) for side in (0, 2))
        if offset < 0.5 * sum(found[other].heights):
            yield true[one], found[other]


def write_poor_copies(source: Path, share: float, folder: Path) -> Path:
    """Some of a set's lines again, at the resolution of a screen or a fax."""
    rng = Random(0)
    for number, sample in enumerate(read_dataset(source)):
        if rng.random() < share:
            target = folder / Path(sample.id).parts[0]
            target.mkdir(parents=True, exist_ok=True)
            image = sample.image.open()
            _poor(rng, image, image.height).save(target / f"{number}.png")
            (target / f"{number}.gt.txt").write_text(sample.text, encoding="utf-8")
    return folder


def _poor(rng: Random, image: Image.Image, line_height: float) -> Image.Image:
    scale = min(rng.uniform(12, 22) / line_height, 0.8)
    size = max(round(image.width * scale), 1), round(image.height * scale)
    resample = rng.choice(
        (Image.Resampling.BOX, Image.Resampling.BILINEAR, Image.Resampling.LANCZOS)
    )
    image.resize(size, resample).save(file := io.BytesIO(), "JPEG", quality=rng.randint(45, 90))
    return open_image(file.getvalue())
