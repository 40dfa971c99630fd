import hashlib
import os

import pytest

from crnn.data.dataset import read_dataset
from crnn.errors import CrnnError
from crnn.files.outputs import Outputs
from tests.data.files import listed, page_xml, reasons, write, write_pairs

MD5, SHA = hashlib.md5(b"a").hexdigest(), hashlib.sha512(b"a").hexdigest()
STRAY = {
    "manifest-sha512.txt": f"{SHA}  a.png\n{SHA}  b.png\n",
    "sums.txt": f"{MD5} *a.png\n{MD5} *b.png\n",
    "sums.csv": f"a.png,{MD5}\nb.png,{MD5}\n",
    "fileState.txt": "a.png\t1\n",
    "sizes.csv": "filename,size\na.png,2041\nb.png,2042\n",
    "renamed.tsv": "a.png\tIMG_1.jpg\nb.png\tIMG_2.jpg\n",
    "results.tsv": "a.png\tguess\t0.9000\nb.png\t\t0.1000\n",
    "saved-again.tsv": "a.png\tguess\t0.9\r\nb.png\tguess\t1\r\n",
    "results.csv": "path;text;confidence\na.png;guess;0,9\n",
    "results.jsonl": '{"path":"a.png","text":"guess","confidence":0.9,"nbest":[]}\n',
}


@pytest.mark.parametrize("name", STRAY)
def test_a_folder_never_gives_predictions_or_bookkeeping_as_labels(tmp_path, name):
    write(tmp_path, {"a.png": None, "b.png": None, name: STRAY[name]})
    with pytest.raises(CrnnError, match="no labels"):
        listed(tmp_path)
    write(tmp_path, {"labels.tsv": "a.png\tone\n"})
    assert listed(tmp_path) == [("a.png", "one")]
    assert not read_dataset(tmp_path).skipped


def test_flags_are_labels_only_where_the_other_labels_allow(tmp_path):
    write(tmp_path, {"a.png": None, "b.png": None, "flags.txt": "a.png\t1\nb.png\t0\n"})
    assert listed(tmp_path) == [("a.png", "1"), ("b.png", "0")]
    assert len(listed(write_pairs(tmp_path, {"c": "7"}))) == 3
    assert listed(write_pairs(tmp_path, {"c": "a whole line"})) == [("c.png", "a whole line")]
    assert listed(write_pairs(tmp_path, {"a": "2"})) == [("a.png", "2"), ("c.png", "a whole line")]


def test_names_that_are_digests_still_have_labels(tmp_path):
    write(tmp_path, {f"{MD5}.png": None, "l.tsv": f"{MD5}.png\tword\n", "m.tsv": f"{MD5}\tword\n"})
    assert listed(tmp_path) == [(f"{MD5}.png", "word")]
    assert "passed over" not in str(read_dataset(tmp_path).notes)


def test_a_prediction_is_a_label_once_it_is_named_or_corrected(tmp_path):
    write(tmp_path, dict.fromkeys(["a.png", "b.png", "p.png"]))
    for name in ("a.txt", "b.txt"):
        Outputs().write(tmp_path / name, "txt", b"guess\n")
    Outputs().write(tmp_path / "p.xml", "page", page_xml("p.png", ["guess"]).encode())
    for paths in ([tmp_path], [tmp_path / "a.png"]):
        with pytest.raises(CrnnError, match=r"no labels|missing label"):
            listed(*paths)
    assert listed(tmp_path / "a.txt", tmp_path / "p.xml") == [
        ("a.png", "guess"),
        ("p.png#l1", "guess"),
    ]
    for name in ("b.txt", "p.xml"):
        write(tmp_path, {name: (tmp_path / name).read_text().replace("guess", "mended")})
    assert listed(tmp_path) == [("b.png", "mended"), ("p.png#l1", "mended")]


def test_bad_labels_among_good_ones_are_skipped_and_named(tmp_path):
    write_pairs(tmp_path, {"good": "é", "latin": "", "pipe": ""})
    write(tmp_path, {"latin.gt.txt": "é".encode("latin-1"), "half.png": None, "box.png": None})
    write(tmp_path, {"l.json": '{"half.png": "\\ud800"}', "box.txt": "0 0.5 0.5 0.25 0.1\n"})
    os.mkfifo(tmp_path / ".fifo")
    (tmp_path / "pipe.gt.txt").unlink()
    for name in ("pipe.gt.txt", "z.png"):
        (tmp_path / name).symlink_to(".fifo")
    assert listed(tmp_path) == [("good.png", "é")]
    assert reasons(read_dataset(tmp_path)) == [
        ("box.png", "missing label"),
        ("half.png", "unreadable label"),
        ("latin.png", "unreadable label"),
        ("pipe.gt.txt", "unreadable label"),
        ("pipe.png", "missing label"),
        ("z.png", "unusable image"),
    ]
