"""`crnn.load`: from a model's name to a recognizer."""

import functools
import os
import threading

from PIL import Image

from crnn.decoding.options import DecoderOptions, make_decoder
from crnn.engines.factory import open_engine
from crnn.engines.finder import load_finder as load_finder
from crnn.errors import CrnnError
from crnn.machine import thread_count
from crnn.pages.layout import Layout
from crnn.reading.page_reader import FindLines
from crnn.reading.recognizer import Recognizer
from crnn.text import Direction

MAX_THREADS = 256


def load(
    path: str | os.PathLike[str] = "starter",
    *,
    device: str = "auto",
    threads: int | None = None,
    batch_size: int | None = None,
    decoder: DecoderOptions | None = None,
    finder: str | os.PathLike[str] = "finder",
) -> Recognizer:
    """Load a run folder, a `.onnx`, `.safetensors` or `.ckpt` file, or a bundled model."""
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise CrnnError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads}")
    if batch_size is not None and batch_size < 1:
        raise CrnnError(f"the batch size must be at least 1, not {batch_size}")
    spec, engine, suitable_size = open_engine(path, device)
    return Recognizer(
        spec,
        engine,
        # The recognizer's own threads each decode their lines.
        make_decoder(spec, decoder or DecoderOptions(), threads=1),
        threads or thread_count(),
        batch_size or suitable_size,
        _bundled_finder() if finder == "finder" else load_finder(finder),
    )


def _bundled_finder() -> FindLines:
    """Loaded on first use, which tight lines and words never come to."""
    lock, loaded = threading.Lock(), functools.cache(load_finder)

    def find(image: Image.Image, direction: Direction) -> Layout:
        with lock:
            finder = loaded()
        return finder(image, direction)

    return find
