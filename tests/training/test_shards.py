from contextlib import closing

import numpy as np
import pytest
import torch

from crnn.model.loss import summed_cost
from crnn.model.network import Network
from crnn.training.data.batches import LineBatch
from crnn.training.loop.shards import Shards
from tests.models import random_model


def cost_of(network, batch, random):
    targets = batch.labels, network.spec.frames(batch.widths), batch.label_lengths
    scores = network(torch.from_numpy(batch.images).float())
    return summed_cost("warpctc", scores, *map(torch.from_numpy, targets))


@pytest.mark.parametrize("count", [2, 3, 8])
def test_shards_give_the_cost_and_gradient_of_the_whole_batch(count):
    spec, weights = random_model()
    rng, lengths = np.random.default_rng(0), np.array([3, 1, 4, 2, 5], np.int32)
    images = rng.integers(256, size=(5, 1, 32, 64), dtype=np.uint8)
    batch = LineBatch(images, np.full(5, 64), rng.integers(1, 5, 15, dtype=np.int32), lengths)
    results = []
    for shard_count in (1, count):
        network = Network(spec).eval()  # In training, each shard has its own batch statistics.
        network.load_weights(weights)
        with closing(Shards(network, shard_count)) as shards:
            cost = shards.cost(cost_of, batch)
        (cost / 7).backward()
        results.append([cost, *(p.grad for p in network.parameters() if p.requires_grad)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
