"""Small datasets written by the tests."""

import io
import zlib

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
