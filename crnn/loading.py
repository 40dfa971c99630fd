"""`crnn.load`: from a model's name to a recognizer."""

import os

from crnn.decoding.options import DecoderOptions, make_decoder
from crnn.engines.factory import open_engine
from crnn.engines.finder import load_finder as load_finder
from crnn.errors import CrnnError
from crnn.machine import thread_count
from crnn.reading.recognizer import Recognizer
from crnn.reading.sample_lines import lazy_finder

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
        lazy_finder(load_finder) if finder == "finder" else load_finder(finder),
    )
