"""The inputs of `bench_sweep.py`."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import msgspec
import numpy as np
import sweep_pages
from measuring import CRNN, measure
from PIL import Image, ImageOps

from crnn.alphabet import NAMED, Alphabet
from crnn.bundled import find_model
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.options import SynthOptions
from crnn.engines.factory import load_weights
from crnn.engines.int8 import CALIBRATION_LINES, quantize
from crnn.images import find_images, open_image
from crnn.lines import prepare

# kind: (the smaller count, what is counted)
KINDS = {
    "lines": (200, "lines"),
    "words": (1000, "words, 12 px high"),
    "long": (20, "lines, 4,000 px wide"),
    "photos": (20, "colour JPEGs, 400 px high"),
    "tree": (50, "words, each a folder deeper"),
    "pages": (4, "PAGE files of 40 lines"),
    "scans": (1, "grey page of 50 lines, 300 dpi"),
    "pdf": (1, "such page in a PDF"),
    "tiff": (1, "such page in a bilevel TIFF"),
    "colour": (1, "colour page, 600 dpi"),
    "broadsheet": (100, "lines in columns on one page"),
    "blank": (1, "blank page, 300 dpi"),
    "photograph": (1, "photograph without text, 12 megapixels"),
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
        writers = {"pages": write_pages, **sweep_pages.WRITERS}
        writers.get(kind, functools.partial(write_pairs, kind))(folder, count)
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


def helper(inputs: Path, name: str) -> Path:
    """A language model, a lexicon, 6,600 symbols, a model of them, or weights to import."""
    path = inputs / name
    if path.exists():
        return path
    inputs.mkdir(parents=True, exist_ok=True)
    match name:
        case "lm.arpa":
            measure([*CRNN, "lm", made(inputs, "lines", 10 * KINDS["lines"][0]), "-o", path])
        case "lexicon.txt":
            labels = made(inputs, "lines", 10 * KINDS["lines"][0]).glob("*.txt")
            words = {word for label in labels for word in label.read_text("utf-8").split()}
            path.write_text("\n".join(sorted(words)), "utf-8")
        case "6600.txt":
            symbols = itertools.chain(NAMED["ascii"], map(chr, itertools.count(0x4E00)))
            path.write_text("".join(itertools.islice(symbols, 6600)), "utf-8")
        case "6600.onnx":
            write_widened(path, "starter", 6600, list(find_images(made(inputs, "lines", 200))))
        case "crnn.pth":
            write_foreign_weights(path)
    return path


def write_widened(path: Path, model: str, symbols: int, images: list[Path]) -> None:
    """A model in int8 with more symbols, each a less likely copy of one of its own."""
    spec, weights = load_weights(find_model(model))
    own = spec.alphabet.symbols
    more = "".join(map(chr, range(0x4E00, 0x4E00 + symbols - len(own))))
    rows = [*range(len(own) + 1), *(1 + at % len(own) for at in range(len(more)))]
    heads = ("head.", "shortcut.")
    weights = {key: at[rows] if key.startswith(heads) else at for key, at in weights.items()}
    weights["head.bias"][len(own) + 1 :] -= 10
    spec = msgspec.structs.replace(spec, alphabet=Alphabet(own + more))
    some = images[:: max(len(images) // CALIBRATION_LINES, 1)]
    lines = [prepare(open_image(image), spec.geometry) for image in some]
    path.write_bytes(quantize(spec, weights, lines).SerializeToString())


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
