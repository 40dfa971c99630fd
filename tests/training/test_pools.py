import itertools
import multiprocessing
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crnn.data.sample import ImageFile, Sample
from crnn.errors import CrnnError
from crnn.training.data.batches import WIDTH_STEP, BatchSize, LinePools
from crnn.training.data.cache import Cache
from crnn.training.loop.progress import Position
from crnn.training.loop.stream import Stream
from tests.models import random_model

SPEC = random_model(alphabet="0123456789")[0]


@dataclass(frozen=True)
class Empty:
    width: int

    def open(self):
        return Image.new("L", (self.width, 32))


def numbered(count, first=0, megabytes=10):
    numbers = range(first, first + count)
    return Cache(
        [Sample(str(n), str(n), Empty(40 + n * 37 % 300)) for n in numbers], SPEC, megabytes
    )


def numbers_in(batch):
    lines = np.split(batch.labels, batch.label_lengths.cumsum()[:-1])
    return [int(SPEC.alphabet.decode(line)) for line in lines]


@given(st.integers(1, 1200), st.integers(1, 3), st.integers(0, 2), st.sampled_from([100, 2000]))
def test_an_epoch_gives_each_sample_to_one_rank_once(count, ranks, epoch, columns):
    cache, shares = numbered(count), []
    for rank in range(ranks):
        pools = LinePools(cache, None, 0, BatchSize(columns), 0, rank, ranks)
        numbers = range(epoch * pools.per_epoch, (epoch + 1) * pools.per_epoch)
        batches = [batch for number in numbers for batch in pools[number].batches]
        for images, widths, *_ in batches:
            # The width that sized it was jittered, and may have been one step narrower.
            assert (len(images) - 1) * (images.shape[-1] - WIDTH_STEP) <= columns
            assert 0 <= images.shape[-1] - widths.max() < WIDTH_STEP
        shares.append([number for batch in batches for number in numbers_in(batch)])
    assert sorted(itertools.chain(*shares)) == list(range(count))
    assert max(map(len, shares)) - min(map(len, shares)) <= pools.per_epoch


def test_rendered_lines_are_never_repeated_while_real_ones_are():
    pools = LinePools(numbered(10), numbered(100, first=1000), 30, BatchSize(2000), seed=0)
    seen = Counter(n for epoch in range(3) for b in pools[epoch].batches for n in numbers_in(b))
    assert seen == dict.fromkeys(range(10), 3) | dict.fromkeys(range(1000, 1090), 1)


@given(st.integers(1, 9), st.integers(1, 4))
def test_a_split_batch_keeps_each_label_with_its_line(count, shards):
    (batch,) = LinePools(numbered(count, first=95), None, 0, BatchSize(10**6), seed=0)[0].batches
    parts = batch.split(shards)
    assert len(parts) == min(count, shards)
    lines = [pair for part in parts for pair in zip(numbers_in(part), part.widths, strict=True)]
    assert sorted(lines) == [(n, 40 + n * 37 % 300) for n in range(95, 95 + count)]


def turns(start, count, workers=0):
    stream = Stream(LinePools(numbered(30), None, 0, BatchSize(1000), seed=1), 30, workers, start)
    try:
        return list(itertools.islice(stream, count))
    finally:
        stream.close()


def test_a_stream_continues_from_any_position():
    whole = turns(Position(), 25)
    for index, turn in enumerate(whole[:-3]):
        rest = turns(turn.next_position, 3)
        np.testing.assert_equal([t.batch for t in rest], [t.batch for t in whole[index + 1 :][:3]])


def test_spawned_workers_give_the_same_batches(monkeypatch):
    monkeypatch.setattr("crnn.training.loop.stream.START_METHOD", "spawn")
    spawned = turns(Position(), 12, workers=1)
    np.testing.assert_equal([t.batch for t in spawned], [t.batch for t in turns(Position(), 12)])
    assert not multiprocessing.active_children()


def test_the_cache_keeps_to_its_bound():
    cache = numbered(200, megabytes=0.1)
    assert cache.load(range(200), threads=1) == []
    kept = [cache[index] for index in range(200) if cache[index] is cache[index]]
    assert 0.05 < sum(pair.pixels.nbytes for pair in kept) / 2**20 < 0.11
    assert not cache.is_complete


def test_a_stream_stops_when_its_images_are_gone(tmp_path):
    samples = [Sample(str(n), "1", ImageFile(tmp_path / f"{n}.png")) for n in range(20)]
    with pytest.raises(CrnnError, match="unusable image"):
        next(
            iter(
                Stream(
                    LinePools(Cache(samples, SPEC, 0), None, 0, BatchSize(1000), 0),
                    20,
                    0,
                    Position(),
                )
            )
        )
