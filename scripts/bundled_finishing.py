"""From the run of a bundled recognizer to the two files that are shipped."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch
import yaml
from msgspec.structs import replace
from torch.optim.swa_utils import update_bn

from crnn.data.dataset import read_dataset
from crnn.data.examples import some_lines, some_of
from crnn.data.sample import Sample
from crnn.data.synth.dataset import SyntheticDataset
from crnn.decoding.options import DecoderOptions, make_decoder
from crnn.engines.factory import make_engine
from crnn.engines.int8 import CALIBRATION_LINES, quantize
from crnn.model.network import Network
from crnn.reading.sample_lines import sample_line
from crnn.training.data.batches import BatchSize, LinePools
from crnn.training.data.cache import Cache
from crnn.training.recognizer import validation
from crnn.training.recognizer.settings import DatasetSettings
from crnn.training.task import Model
from crnn.weights import CONFIG_FILE, ONNX_FILE, WEIGHTS_FILE, Weights, read_weights, write_weights

SETTLING_LINES = 2000


def finish(run: Path, inputs: Path, folder: Path) -> None:
    spec, weights = read_weights(run / WEIGHTS_FILE)
    spec = replace(spec, calibration=None)
    stored = yaml.safe_load((run / CONFIG_FILE).read_text("utf-8"))["dataset"]
    data = msgspec.convert(stored, DatasetSettings)
    samples = read_dataset(data.train)
    weights = _settled(Model(spec, weights), samples, data)

    # Some of the run's validation lines may be rendered, and confidences must hold on real ones.
    held_out = {
        row.split("\t")[0] for row in (run / "validation.tsv").read_text("utf-8").split("\n")
    }
    real = [sample for sample in read_dataset(inputs / "labels.tsv") if sample.id in held_out]
    references, _ = validation.load_references(real, spec, sample_line, 1)
    decoder = make_decoder(spec, DecoderOptions(), threads=1)
    results = validation.read_references(references, make_engine(spec, weights), decoder, 1)
    spec = validation.assess(Model(spec, weights), references, results).model.spec

    lines = some_lines(samples, CALIBRATION_LINES, spec, sample_line)
    write_weights(folder / WEIGHTS_FILE, spec, weights)
    (folder / ONNX_FILE).write_bytes(quantize(spec, weights, lines).SerializeToString())
    print(f"wrote {folder}, with confidences calibrated on {len(references)} real lines")


def _settled(model: Model, samples: Sequence[Sample], data: DatasetSettings) -> Weights:
    """Training leaves batch norm with the statistics of a few last batches, all distorted."""
    rendered = round(SETTLING_LINES * data.synthetic_share)
    real = some_of(samples, SETTLING_LINES - rendered)
    synthetic = SyntheticDataset(data.synth, model.spec.alphabet.symbols, 0)
    sources = Cache(real, model.spec, 0), Cache(synthetic, model.spec, 0)
    pools = LinePools(*sources, rendered, BatchSize(8192), 0)
    batches = (batch for number in range(pools.per_epoch) for batch in pools[number].batches)
    network = Network(model.spec)
    network.load_weights(model.weights)
    update_bn((torch.from_numpy(batch.images) for batch in batches), network)
    return network.weights()
