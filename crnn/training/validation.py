"""Reads the validation lines by the same path that `crnn predict` takes, always in float32."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch

from crnn.alphabet import BLANK
from crnn.decoding.decoder import Decoder
from crnn.engines.batching import run_lines
from crnn.engines.onnx_graph import build_graph
from crnn.engines.onnx_runtime import onnx_engine
from crnn.engines.torch import torch_engine
from crnn.evaluation.counts import ErrorCounts
from crnn.reading.recognizer import best
from crnn.results import Transcript
from crnn.spec import ModelSpec
from crnn.training.material import Reference
from crnn.weights import ONNX_FILE, Weights

CHUNK = 64


class Reading(NamedTuple):
    id: str
    label: str
    transcript: Transcript
    counts: ErrorCounts
    frames: int
    blank_frames: int


class Validator:
    def __init__(
        self, spec: ModelSpec, weights: Weights, decoder: Decoder, device: torch.device
    ) -> None:
        self._spec, self._decoder = spec, decoder
        self._on_cpu = device.type == "cpu"
        if self._on_cpu:
            self._engine = onnx_engine(spec, build_graph(spec, weights), Path(ONNX_FILE))
        else:
            self._engine = torch_engine(spec, weights, str(device))

    def read(self, references: Sequence[Reference], threads: int) -> list[Reading]:
        chunks = [references[start : start + CHUNK] for start in range(0, len(references), CHUNK)]
        with ThreadPoolExecutor(threads if self._on_cpu else 1) as pool:
            return [reading for chunk in pool.map(self._read, chunks) for reading in chunk]

    def _read(self, references: Sequence[Reference]) -> list[Reading]:
        lines = run_lines(self._engine, self._spec, [reference.line for reference in references])
        readings = []
        for (name, label, _), line in zip(references, lines, strict=True):
            read = best(self._decoder(line))
            counts = ErrorCounts.of(label, self._spec.text.apply(read.text))
            blanks = int((line.log_probs.argmax(-1) == BLANK).sum())
            readings.append(Reading(name, label, read, counts, len(line.log_probs), blanks))
        return readings
