import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest

from crnn.data.dataset import read_dataset
from crnn.data.encoded import encoded_bytes
from crnn.errors import CrnnError
from tests.data.files import listed, png, write, write_lmdb


@pytest.mark.parametrize("first", [0, 1])
def test_rows(tmp_path, first):
    dataset = read_dataset(write_lmdb(tmp_path, [b"007", "é".encode()], first))
    assert [sample.text for sample in dataset] == ["007", "é"]
    assert dataset[1].image.encoded() == png(first + 1)
    assert len(pickle.dumps(dataset)) < 2000


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_workers_read_a_database_that_is_already_open(tmp_path, method):
    images = [sample.image for sample in read_dataset(write_lmdb(tmp_path, [b"a", b"b"]))]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert list(pool.map(encoded_bytes, images)) == [png(1), png(2)]
    assert encoded_bytes(images[0]) == png(1)


def test_bad_labels_are_skipped_and_the_rest_keep_their_images(tmp_path):
    dataset = read_dataset(write_lmdb(tmp_path, [None, b"\xe9", b"c"]))
    assert [row.reason for row in dataset.skipped] == ["missing label", "unreadable label"]
    assert (len(dataset), dataset[0].text, dataset[0].image.encoded()) == (1, "c", png(3))
    assert [text for _, text in listed(tmp_path, encoding="cp1252")] == ["é", "c"]


def test_damaged_databases(tmp_path):
    whole = (write_lmdb(tmp_path / "whole", [b"a"] * 40) / "data.mdb").read_bytes()
    write(tmp_path, {"cut/data.mdb": whole[: len(whole) // 2], "text/data.mdb": "hello" * 9999})
    write_lmdb(tmp_path / "boastful", [b"a"], count=10**12)
    for name, cause in [
        ("cut", "cut short"),
        ("text", "not a readable"),
        ("boastful", "incomplete"),
    ]:
        with pytest.raises(CrnnError, match=cause):
            read_dataset(tmp_path / name)
