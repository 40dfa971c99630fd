"""The inputs of `bench_sweep.py`."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import msgspec
import numpy as np
from measuring import CRNN, TRAIN, measure
from PIL import Image, ImageOps

from crnn.alphabet import NAMED, Alphabet
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.options import SynthOptions

# kind: (the smaller count, what is counted)
KINDS = {
    "lines": (200, "lines"),
    "words": (1000, "words, 12 px high"),
    "long": (20, "lines, 4,000 px wide"),
    "photos": (20, "colour JPEGs, 400 px high"),
    "tree": (50, "words, each a folder deeper"),
    "pages": (4, "PAGE files of 40 lines"),
}
WORD = {"max_words": 1, "max_length": 10, "size": 12, "style": "clean"}
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="{}.jpg" imageWidth="3000" imageHeight="4200"><TextRegion id="r">{}</TextRegion>
</Page></PcGts>"""
LINE = """<TextLine id="l{0}"><Coords points="50,{0} {1},{0} {1},{2} 50,{2}"/>
<TextEquiv><Unicode>{3}</Unicode></TextEquiv></TextLine>"""


def rendered(count: int, **options: object) -> Iterator[tuple[Image.Image, str]]:
    dataset = SyntheticDataset(msgspec.convert(options, SynthOptions), None, 7, count)
    return ((sample.image.open(), sample.text) for sample in dataset)


def made(inputs: Path, kind: str, count: int) -> Path:
    folder = inputs / f"{kind}-{count}"
    if not folder.exists():
        folder.mkdir(parents=True)
        (write_pages if kind == "pages" else functools.partial(write_pairs, kind))(folder, count)
    return folder


def write_pairs(kind: str, folder: Path, count: int) -> None:
    long = {"min_length": 300, "max_length": 340}
    options = {"words": WORD, "tree": WORD, "long": long}.get(kind, {})
    for index, (image, text) in enumerate(rendered(count, **options)):
        if kind == "tree":
            (folder := folder / "d").mkdir()
        if kind == "photos":
            image = ImageOps.colorize(image.convert("L"), "navy", "wheat")
            image.resize((image.width * 400 // image.height, 400)).save(folder / f"{index}.jpg")
        else:
            image.save(folder / f"{index}.png")
        (folder / f"{index}.gt.txt").write_text(text, encoding="utf-8")


def write_pages(folder: Path, count: int) -> None:
    lines = rendered(40 * count, size=64, style="clean")
    for number in range(count):
        page, elements = Image.new("RGB", (3000, 4200), "white"), []
        for top, (image, text) in zip(range(100, 4100, 100), lines, strict=False):
            page.paste(image, (50, top))
            elements.append(LINE.format(top, 50 + image.width, top + image.height, escape(text)))
        page.save(folder / f"{number}.jpg")
        (folder / f"{number}.xml").write_text(PAGE.format(number, "".join(elements)), "utf-8")


def make_helpers(inputs: Path) -> None:
    """A language model, a lexicon, a model of 6,600 symbols and weights to import."""
    if (inputs / "crnn.pth").exists():
        return
    lines = made(inputs, "lines", 10 * KINDS["lines"][0])
    measure([*CRNN, "lm", lines, "-o", inputs / "lm.arpa"])
    words = {word for path in lines.glob("*.txt") for word in path.read_text("utf-8").split()}
    (inputs / "lexicon.txt").write_text("\n".join(sorted(words)), "utf-8")
    symbols = itertools.chain(NAMED["ascii"], map(chr, itertools.count(0x4E00)))
    (inputs / "6600.txt").write_text("".join(itertools.islice(symbols, 6600)), "utf-8")
    data = [f"dataset.train={made(inputs, 'lines', 200)}", f"alphabet.path={inputs / '6600.txt'}"]
    measure([*TRAIN, *data, "init=starter", "trainer.max_steps=20", f"out={inputs / '6600'}"])
    write_foreign_weights(inputs / "crnn.pth")


def write_foreign_weights(path: Path) -> None:
    """The importer takes crnn's own names for the arrays too."""
    import torch

    from crnn.model.presets import ModelPreset, read_preset
    from crnn.spec import ModelSpec
    from crnn.weights import weight_shapes

    model = read_preset("model", "crnn_pytorch", ModelPreset)
    spec = ModelSpec(alphabet=Alphabet.named("alnum"), geometry=model.image, network=model.network)
    shapes = weight_shapes(spec).items()
    torch.save({name: torch.tensor(np.ones(shape, np.float32)) for name, shape in shapes}, path)
