import gc
import os
import pickle
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn.data.dataset import read_dataset
from crnn.data.sample import ImageFile, Sample
from crnn.data.table import SampleTable
from crnn.data.views import without
from crnn.errors import CrnnError
from tests.data.files import listed, write, write_lmdb, write_pairs


@pytest.fixture
def mixed(tmp_path):
    write_pairs(tmp_path / "données", {"1": "a", "2": "b"})
    write_lmdb(tmp_path / "db", [b"c"])
    write(tmp_path, {"列表/1.png": None, "列表/l.csv": "1.png,d"})
    return [tmp_path / "données", tmp_path / "db", tmp_path / "列表/l.csv"]


def test_formats_combine_in_order_with_distinct_ids(mixed):
    names = ["données/1.png", "données/2.png", "db/data.mdb#image-000000001", "列表/1.png"]
    assert listed(*mixed, mixed[0]) == list(zip(names, "abcd", strict=True))
    dataset = pickle.loads(pickle.dumps(read_dataset(mixed)))
    assert [dataset[index] for index in range(-4, 0)] == dataset[:] == list(dataset)
    with pytest.raises(IndexError):
        dataset[4]


def test_corrections_replace_labels_in_any_format(mixed, tmp_path):
    dataset = read_dataset(mixed)
    rows = f'id\tlabel\n{dataset[2].id}\t"C"\n{mixed[0] / "1.png"}\tA\n'
    fixes = write(tmp_path, {"fixes.tsv": rows}) / "fixes.tsv"
    corrected = read_dataset(mixed, corrections=fixes)
    assert [sample.text for sample in corrected] == ["A", "b", '"C"', "d"]
    assert (corrected[2].image, corrected[2].origin) == (dataset[2].image, f"{fixes}:2")
    with pytest.raises(CrnnError, match=r"fixes\.tsv:2: the dataset has no sample"):
        read_dataset(mixed[0], corrections=fixes)


def test_a_further_column_never_joins_a_corrected_label(mixed, tmp_path):
    name = read_dataset(mixed)[0].id
    write(tmp_path, {"empty.tsv": f"{name}\tA\t\n", "audit.tsv": f"{name}\ta\tA\t9.1\n"})
    assert read_dataset(mixed, corrections=tmp_path / "empty.tsv")[0].text == "A"
    with pytest.raises(CrnnError, match=r"audit\.tsv has 4 columns"):
        read_dataset(mixed, corrections=tmp_path / "audit.tsv")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("nowhere", {}, "nowhere does not exist"),
        (".", {}, "holds no images"),
        (".", {"format": "xls"}, "choose from auto"),
        (".", {"encoding": "ansii"}, "not a text encoding"),
    ],
)
def test_wrong_arguments(tmp_path, name, options, cause):
    with pytest.raises(CrnnError, match=cause):
        read_dataset(tmp_path / name, **options)


@given(st.sets(st.integers(0, 19)))
def test_a_view_is_the_list_without_those_items(removed):
    view, expected = without(range(20), removed), sorted(set(range(20)) - removed)
    assert list(view) == [view[index] for index in range(len(view))] == expected


def test_a_large_table_is_shared_through_a_file_that_is_then_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    samples = [Sample(f"\udce9{n}", os.urandom(999).hex(), ImageFile("a")) for n in range(1500)]
    table = SampleTable(samples)
    message = pickle.dumps(table)
    assert len(message) < 2000
    assert list(pickle.loads(message)) == samples
    del table
    gc.collect()
    assert not list(tmp_path.iterdir())
