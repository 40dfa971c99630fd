import json

import lmdb
import numpy as np
import pytest
from PIL import Image

from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from tests.data.files import picture, png, write, write_pairs


@pytest.fixture
def crnn_data(capsys):
    def run(*arguments):
        return main(["data", *map(str, arguments)]), *capsys.readouterr()

    return run


@pytest.fixture
def train(tmp_path):
    return write_pairs(tmp_path / "train", {"a": 'x,"y"', "b": "007"})


def test_list_reports_what_it_skips_and_succeeds(crnn_data, train):
    status, out, err = crnn_data("list", write(train, {"lost.gt.txt": "z"}))
    assert (status, out) == (0, 'a.png\tx,"y"\nb.png\t007\n')
    assert "missing image: 1\n    lost.gt.txt" in err


def test_check_passes_a_clean_dataset(crnn_data, train):
    status, out, _ = crnn_data("check", train)
    assert status == 0
    assert "usable samples: 2\nunusable samples: 0\nduplicate images: 0\nwidth: 120 to 120" in out
    assert "'0' (U+0030) 2" in out


def test_check_finds_each_kind_of_fault(crnn_data, train):
    write_pairs(train, {"copy": "008", "corrupt": "x", "empty": "", "long": "xy" * 400, "odd": "é"})
    write(train, {"copy.png": png("b.png"), "corrupt.png": "text", "lost.gt.txt": "z"})
    status, out, _ = crnn_data("check", train, "--alphabet", "ascii", "--json")
    report = json.loads(out)["train"]
    assert (status, report["usable"]) == (1, 3)
    assert {row["id"]: row["reason"] for row in report["unusable"]} == {
        "corrupt.png": "unusable image",
        "empty.png": "empty label",
        "long.png": "too few frames",
        "lost.gt.txt": "missing image",
        "odd.png": "unknown symbol",
    }
    assert report["duplicates"] == [{"id": "copy.png", "other": "b.png", "same_label": False}]


def test_check_finds_a_training_image_in_validation_even_in_another_format(crnn_data, train):
    val = write(train.parent / "val", {"v.gt.txt": "00é"})
    picture("b.png").save(val / "v.bmp")
    status, out, _ = crnn_data("check", train, "--val", val)
    assert status == 1
    assert "training and validation: 1\n  v.bmp is the same as b.png, with another label" in out
    assert "only in validation: 'é' (U+00E9)" in out


def test_preview_adds_the_distorted_lines(crnn_data, train, tmp_path):
    sheets = []
    for preset in ("none", "print"):
        status, out, _ = crnn_data("preview", train, "--augment", preset, "-o", tmp_path / "s.png")
        assert (status, out) == (0, '1\ta.png\tx,"y"\n2\tb.png\t007\n')
        sheets.append(np.count_nonzero(np.asarray(Image.open(tmp_path / "s.png")) < 200))
    assert 2 * 32 * 240 < sheets[0] < sheets[1] / 1.3


def test_pack_writes_the_usual_layout_and_never_overwrites(crnn_data, train, tmp_path):
    write(train, {"0.png": "text", "0.gt.txt": "corrupt"})
    status, _, err = crnn_data("pack", train, "-o", packed := tmp_path / "packed")
    assert status == 0
    assert "unusable image: 1" in err
    with lmdb.open(str(packed), readonly=True, lock=False) as database, database.begin() as rows:
        found = [rows.get(key) for key in (b"num-samples", b"label-000000002", b"image-000000002")]
    assert found == [b"2", b"007", png("b.png")]
    assert [sample.id for sample in read_dataset(packed)] == ["a.png", "b.png"]
    status, _, err = crnn_data("pack", train, "-o", packed)
    assert status == 2
    assert "already holds a database" in err


def test_pack_grows_its_map(crnn_data, tmp_path, monkeypatch):
    monkeypatch.setattr("crnn.data.pack._FIRST_MAP_SIZE", 1 << 15)
    folder = write_pairs(tmp_path / "lines", dict.fromkeys(range(40), "x"))
    assert crnn_data("pack", folder, "-o", tmp_path / "packed")[0] == 0
    assert len(read_dataset(tmp_path / "packed")) == 40
