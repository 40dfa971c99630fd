"""Small datasets written by the tests."""

import io
import zlib
from xml.sax.saxutils import escape

import lmdb
import numpy as np
from PIL import Image

from crnn.data.dataset import read_dataset

TRICKY_LABELS = ["007", "1.50", "NA", 'a,"b"', "a-b", "][^\\", "${x}", "x;y z", '"', "é ſ"]


def picture(name, size=(120, 16)):
    """Noise that depends on the name, so that no two pictures are alike."""
    rng = np.random.default_rng(zlib.crc32(str(name).encode(errors="replace")))
    return Image.fromarray(rng.integers(0, 256, size[::-1], dtype=np.uint8))


def png(name):
    picture(name).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def write(folder, files):
    """`files` maps a relative path to its text or bytes, or to None for a picture."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = png(name) if content is None else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_pairs(folder, labels):
    for name, label in labels.items():
        write(folder, {f"{name}.png": None, f"{name}.gt.txt": label + "\n"})
    return folder


def write_lmdb(folder, labels, first=1, count=None):
    with lmdb.open(str(folder)) as database, database.begin(write=True) as transaction:
        transaction.put(b"num-samples", b"%d" % (count or len(labels)))
        for number, label in enumerate(labels, start=first):
            transaction.put(b"image-%09d" % number, png(number))
            if label is not None:
                transaction.put(b"label-%09d" % number, label)
    return folder


def listed(*paths, **options):
    return [(each.id.replace("\\", "/"), each.text) for each in read_dataset(paths, **options)]


def reasons(dataset):
    return sorted((row.id.replace("\\", "/"), row.reason) for row in dataset.skipped)


def page_xml(image, texts, size=(120, 16)):
    """PAGE XML whose lines, `l1` and so on, share the image's height. A text may be None."""
    (width, height), lines = size, ""
    for index, text in enumerate(texts):
        top, bottom = (height * edge // len(texts) for edge in (index, index + 1))
        reading = f"<TextEquiv><Unicode>{escape(text)}</Unicode></TextEquiv>" if text else ""
        points = f"0,{top} {width},{top} {width},{bottom} 0,{bottom}"
        lines += f'<TextLine id="l{index + 1}"><Coords points="{points}"/>{reading}</TextLine>\n'
    return (
        '<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">'
        f'<Page imageFilename="{image}" imageWidth="{width}" imageHeight="{height}">'
        f'<TextRegion id="r">\n{lines}</TextRegion></Page></PcGts>\n'
    )
