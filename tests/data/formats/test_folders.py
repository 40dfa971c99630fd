import pytest

from crnn.data.dataset import read_dataset
from crnn.errors import CrnnError
from tests.data.files import TRICKY_LABELS, listed, picture, reasons, write, write_lmdb, write_pairs


def test_labels_beside_images_are_exact(tmp_path):
    labels = {f"book/{number}": label for number, label in enumerate(TRICKY_LABELS)}
    expected = [(f"{name}.png", label) for name, label in labels.items()]
    assert listed(write_pairs(tmp_path, labels)) == expected


def test_how_names_pair_up(tmp_path):
    images = ["0001.bin.png", "big.PNG", "both.png", "plain.jpg", "scan.v2.png", "whole.png"]
    labels = {"0001.gt.txt": "\ufeffa\r\n\r\n", "big.GT.TXT": "b", "both.gt.txt": "c"}
    labels |= {"both.txt": "a prediction", "plain.txt": "d", "scan.v2.gt.txt": "e"}
    write(tmp_path, dict.fromkeys(images) | labels | {"whole.png.txt": "f", "README.txt": "Hello"})
    assert listed(tmp_path) == list(zip(images, "abcdef", strict=True))
    assert not read_dataset(tmp_path).skipped


def test_halves_of_pairs_are_reported(tmp_path):
    write(write_pairs(tmp_path, {"a": "x"}), {"a.old.png": None, "b.gt.txt": "y"})
    write(tmp_path, {"plain/c.png": None, "plain/c.txt": "z", "plain/d.txt": "lost one"})
    assert reasons(read_dataset(tmp_path)) == [
        ("a.old.png", "missing label"),
        ("b.gt.txt", "missing image"),
        ("plain/d.txt", "missing image"),
    ]


def test_files_named_one_by_one(tmp_path):
    write_pairs(tmp_path, {"a": "x", "b": "y", "c": "z"})
    paths = (tmp_path / name for name in ("a.png", "a.gt.txt", "c.gt.txt"))
    assert listed(*paths) == [("a.png", "x"), ("c.png", "z")]


def test_a_tiff_with_a_line_of_text_for_each_page(tmp_path):
    picture(1, (9, 5)).save(tmp_path / "a.tif", save_all=True, append_images=[picture(2, (7, 5))])
    dataset = read_dataset(write(tmp_path, {"a.gt.txt": "one\ntwo\n"}))
    found = [(sample.id, sample.text, sample.image.open().width) for sample in dataset]
    assert found == [("a.tif#1", "one", 9), ("a.tif#2", "two", 7)]


def test_lists_that_agree_count_once_and_others_are_refused(tmp_path):
    write(tmp_path, {"a.png": None, "b.png": None, "LICENSE.txt": "MIT", "run.json": '{"a": 1}'})
    write(tmp_path, {"one.tsv": "a.png\tx y\n", "two.csv": "a.png,xy\nb.png,z\n"})
    assert listed(tmp_path) == [("a.png", "x y"), ("b.png", "z")]
    assert listed(tmp_path, format="csv") == [("a.png", "xy"), ("b.png", "z")]
    assert "one.tsv, two.csv" in read_dataset(tmp_path).notes[0]
    write(tmp_path, {"b.gt.txt": "other"})
    with pytest.raises(CrnnError, match=r"b\.gt\.txt and .*two\.csv:2 .*--format pairs"):
        listed(tmp_path)
    assert listed(tmp_path, format="pairs") == [("b.png", "other")]


def test_labels_in_names(tmp_path):
    write(
        tmp_path,
        dict.fromkeys(["mj/1_Red_7.jpg", "mj/2_sky_8.jpg", "own/a b_0.png", "own/007.png"]),
    )
    assert [text for _, text in listed(tmp_path / "mj")] == ["Red", "sky"]
    with pytest.raises(CrnnError, match=r"2 images but no labels.*--format names"):
        listed(tmp_path / "own")
    assert [text for _, text in listed(tmp_path / "own", format="names")] == ["007", "a b"]


def test_databases_in_a_folder(tmp_path):
    write_lmdb(tmp_path / "a", [b"x"])
    write_lmdb(tmp_path / "b", [b"y"])
    assert [text for _, text in listed(tmp_path)] == ["x", "y"]
    dataset = read_dataset(write_pairs(tmp_path, {"c": "z"}))
    assert [sample.text for sample in dataset] == ["z"]
    assert ["is not read" in note for note in dataset.notes] == [True, True]


@pytest.mark.parametrize(
    ("path", "count", "name", "label"),
    [
        ("formats/alto", 82, "EHRI-BF-19380509b_EN_01.jpg#eSc_line_00d9a30f", "LONDON, N. 16."),
        ("formats/page", 35, "JDH_2_16_144_001.jpg#r1l3", "THE CAMP."),
        ("formats/doctr", 40, "images/projectID6737b15d33ff3_10_0_61_82_63_83.png", "x"),
        ("formats/easyocr-and-paddle", 141, "crop_img/1735203170_crop_0.jpg", "2MHC"),
        ("formats/iam", 12, "lines/a06-119-00.png", "Note circulation soared for the"),
        ("formats/icdar", 40, "word_1013.png", 'READER"'),
        ("formats/lmdb", 1, "data.mdb#image-000000001", "袖口"),
        ("formats/mjsynth", 3, "images/2_Reimbursing_64165.jpg", "Reimbursing"),
        ("formats/mmocr", 10, "imgs/1036169.jpg", "03/09/2009"),
        ("washington", 656, "train/270-04.png", "lar Orders from me. You are to send"),
        ("words", 1257, "val/2.jpg", "ROOM"),
    ],
)
def test_public_datasets_need_no_flag(shared_data, path, count, name, label):
    dataset = read_dataset(shared_data / path)
    assert (len(dataset), dataset.skipped) == (count, [])
    assert (name, label) in listed(shared_data / path)
    assert dataset[-1].image.open().height > 8
