import pytest

from crnn.data.dataset import read_dataset
from crnn.data.sample import ImageFile, Sample
from crnn.data.split import split
from crnn.errors import CrnnError
from tests.data.files import png, write, write_pairs


def named(count, images):
    return [Sample(str(n), "a", ImageFile(f"absent-{n % images}.png")) for n in range(count)]


@pytest.mark.parametrize(("count", "share", "held"), [(2, 0.9, 1), (5, 0.05, 1), (50, 0.1, 5)])
def test_both_sides_have_samples_and_none_is_lost(count, share, held):
    samples = named(count, count)
    train, val = split(samples, share, seed=0)
    assert len(val) == held
    assert sorted([*train, *val], key=lambda sample: int(sample.id)) == samples


def test_the_seed_decides():
    first, again, other = (split(named(99, 99), 0.1, seed)[1] for seed in (1, 1, 2))
    assert first == again != other


def test_a_large_set_is_capped_and_repeats_stay_together():
    train, val = split(named(30_000, 29_000), 0.5, seed=0)
    assert 2000 <= len(val) < 2300
    assert not {sample.image for sample in train} & {sample.image for sample in val}


def test_copies_of_a_file_stay_together(tmp_path):
    write_pairs(tmp_path, {n: str(n % 4) for n in range(12)})
    dataset = read_dataset(write(tmp_path, {f"{n}.png": png(n % 4) for n in range(12)}))
    train, val = split(dataset, 0.3, seed=0)
    assert not {sample.text for sample in train} & {sample.text for sample in val}


@pytest.mark.parametrize("count", [1, 3])
def test_one_image_cannot_be_split(count):
    with pytest.raises(CrnnError, match=r"two different images.*dataset\.val"):
        split(named(count, 1), 0.1, seed=0)
