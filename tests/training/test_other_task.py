"""The loop trains a task that has no text, CER or alphabet: marking the bright pixels of noise."""

import signal
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from torch import nn

from crnn.engines.factory import load_arrays
from crnn.model.checkpoint import as_tensors
from crnn.spec import StoredSpec
from crnn.training import run
from crnn.training.settings import RunSettings
from crnn.training.task import Assessment, DataFacts, Export, Learner, Pool, Task
from tests.training.runs import curve, summary, train

CONFIGS = {
    "task/spots.yaml": "# @package _global_\ntask: spots\ncrop: 8",
    "experiment/spots.yaml": "# @package _global_\ndefaults:\n  - override /task: spots",
}


class SpotSpec(StoredSpec, frozen=True, kw_only=True):
    KEY = "crnn.spots"
    KIND = "spot finder"

    channels: int = 6


class SpotSettings(RunSettings, frozen=True, kw_only=True):
    crop: int


class Crops(NamedTuple):
    images: np.ndarray

    @property
    def samples(self):
        return len(self.images)

    @property
    def units(self):
        return self.images.size

    def split(self, count):
        return list(map(Crops, np.array_split(self.images, count)))


@dataclass
class CropPools:
    settings: SpotSettings
    rank: int
    per_epoch = 2

    def __getitem__(self, number):
        rng, side = (
            np.random.default_rng([self.settings.seed, self.rank, number]),
            self.settings.crop,
        )
        return Pool(list(map(Crops, rng.random((5, 4, 1, side, side), np.float32))))


def make_network(spec, weights=None):
    size = spec.channels
    hidden = nn.Conv2d(size, size, 3, padding=1)
    network = nn.Sequential(nn.Conv2d(1, size, 1), nn.Tanh(), hidden, nn.Conv2d(size, 1, 1))
    if weights:
        network.load_state_dict(as_tensors(weights))
    return network


def cost(network, batch, random):
    images = torch.from_numpy(batch.images)
    logits, targets = network(images - 0.5).float(), (images > 0.5).float()
    return nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")


class SpotTask(Task):
    SETTINGS, SPEC = SpotSettings, SpotSpec
    ERROR, ERROR_LABEL, SAMPLES, USAGE = "missed", "missed", "crops", "find {run}"

    def __init__(self, settings, origin):
        offer = next(iter(origin.offers), None)
        self.initial = offer and offer.model
        self.spec = origin.resumed or (offer.model.spec if offer else SpotSpec())
        self.pages = torch.from_numpy(np.random.default_rng(9).random((3, 1, 20, 30), np.float32))
        self.data = DataFacts(epoch_size=40, validation_size=len(self.pages), is_cached=True)
        self.settings = replace(settings, optimizer=settings.optimizer.resolved()).with_budget(6)

    def set_up(self, machine):
        network = make_network(self.spec, self.initial and self.initial.weights)
        pools = CropPools(self.settings, machine.rank)
        return Learner(self.settings, network, list(network[2].parameters()), pools, cost)

    def validate(self, model, part, device, threads):
        network = make_network(*model)
        return [
            ((network(p - 0.5) > 0) != (p > 0.5)).float().mean().item() for p in self.pages[part]
        ]

    def assess(self, model, results):
        return Assessment(model, {"missed": float(np.mean(results))})

    def export(self, best, initial_error, threads):
        return Export({"model.txt": b"exported"}, best)


@pytest.fixture
def spots(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "task_named", {"spots": SpotTask}.get)
    for name, text in CONFIGS.items():
        (path := tmp_path / "configs" / name).parent.mkdir(parents=True)
        path.write_text(text)
    return ["+experiment=spots", "threads=2", "--config-dir", tmp_path / "configs"]


def test_it_trains_resumes_and_fine_tunes(spots, tmp_path, monkeypatch, capsys):
    whole, broken, tuned = (tmp_path / name for name in ("whole", "broken", "tuned"))
    assert train(f"out={whole}", *spots) == 0
    assert summary(whole)["missed"] < 0.15
    assert (summary(whole)["steps"], summary(whole)["initial_missed"]) == (60, None)
    assert curve(whole, "train/crops_per_second")
    assert f"find {whole}" in capsys.readouterr().out
    assert (whole / "model.txt").read_text() == "exported"

    def interrupted(*inputs, results=iter([signal.SIGTERM])):  # noqa: B008
        for number in results:
            signal.raise_signal(number)
        return assess(*inputs)

    assess = SpotTask.assess
    monkeypatch.setattr(SpotTask, "assess", interrupted)
    assert train(f"out={broken}", *spots) == 143
    assert train(f"out={broken}", "resume=true") == 0
    for name in ("last.ckpt", "model.safetensors"):
        np.testing.assert_equal(load_arrays(broken / name)[1], load_arrays(whole / name)[1])

    assert train(f"out={tuned}", f"init={whole}", "epochs=1", *spots) == 0
    assert summary(tuned)["missed"] <= summary(tuned)["initial_missed"] == summary(whole)["missed"]
    assert train(f"out={tmp_path / 'wrong'}", "init=starter", *spots) == 2
    assert "not a spot finder" in capsys.readouterr().err
