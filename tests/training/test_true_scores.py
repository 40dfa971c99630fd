"""No validation line, or twin of one, is trained on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import crnn
from crnn.data.dataset import read_dataset
from crnn.data.overlap import count_trained, fingerprints, twins
from crnn.data.split import split, split_as_format_1
from crnn.reading.sample_lines import sample_line
from crnn.training.data.cache import Cache
from tests.training.runs import ONE_STEP, QUICK, summary, train, write_words

LETTERS = "abcdefghijklmnop"


def test_validation_lines_inside_the_training_folder_are_left_out(tmp_path, capsys):
    lines, out = write_words(tmp_path / "lines", 8, LETTERS), tmp_path / "run"
    val = write_words(lines / "val", 3, LETTERS, seed=1)
    assert (
        train(*QUICK, *ONE_STEP, f"dataset.train={lines}", f"dataset.val={val}", f"out={out}") == 0
    )
    assert "leaving out 3 training samples" in capsys.readouterr().err
    assert (summary(out)["training_samples"], summary(out)["validation_samples"]) == (8, 3)
    copy = shutil.copytree(lines, tmp_path / "copy")
    assert [count_trained(out, read_dataset(data)) for data in (val, lines, copy)] == [0, 8, 8]
    assert count_trained("starter", read_dataset(lines)) == 0


def test_one_set_for_both_is_split(tmp_path):
    lines, out = write_words(tmp_path / "lines", 10, LETTERS), tmp_path / "run"
    assert (
        train(*QUICK, *ONE_STEP, f"dataset.train={lines}", f"dataset.val={lines}", f"out={out}")
        == 0
    )
    assert (summary(out)["training_samples"], summary(out)["validation_samples"]) == (9, 1)


def test_a_later_run_validates_on_lines_that_its_weights_have_not_met(run, words, tmp_path, capsys):
    def tuned(name, *data):
        assert (
            train(*QUICK, *data, f"init={run}", "trainer.max_steps=1", f"out={tmp_path / name}")
            == 0
        )
        return capsys.readouterr().out

    more = write_words(tmp_path / "more", 6, LETTERS)
    assert "trained on" not in tuned("grown", f"dataset.train=[{words / 'train'},{more}]")
    rows = (tmp_path / "grown" / "validation.tsv").read_text().splitlines()[1:]
    assert [row.split("\t")[1].isalpha() for row in rows] == [True] * 4
    assert count_trained(tmp_path / "grown", read_dataset(words / "train")) == 32
    seen = tuned("seen", f"dataset.train={more}", f"dataset.val={words / 'train'}")
    assert "trained on 32 of the 32 validation lines" in seen


@pytest.fixture(params=[20_000, 50], ids=["small", "large"])
def versions(request, tmp_path, monkeypatch):
    """Each line as `x.bin.png` and `x.nrm.png`, beside one label."""
    for module in ("overlap", "split"):
        monkeypatch.setattr(f"crnn.data.{module}.MAX_COMPARED_BY_CONTENT", request.param)
    for path in list(write_words(tmp_path, 40, LETTERS).glob("*.png")):
        Image.open(path).convert("1").save(path.with_suffix(".bin.png"))
        path.rename(path.with_suffix(".nrm.png"))
    return read_dataset(tmp_path)


def test_versions_of_a_line_go_to_one_side(versions):
    learned, held = split(versions, 0.1, seed=0)
    assert len(learned) + len(held) == 80
    assert len(held) >= 8
    assert not {s.id[:3] for s in learned} & {s.id[:3] for s in held}


def test_a_resumed_run_holds_out_the_same_lines(versions):
    learned, held = split(versions, 0.1, seed=0)
    assert split(versions, 0.1, 0, fingerprints(learned))[1] == held


def test_a_run_of_format_1_keeps_its_split(tmp_path):
    lines = read_dataset(write_words(tmp_path, 40, LETTERS))
    former = split_as_format_1(lines, 0.1)
    assert [*split(lines, 0.1, 0, fingerprints(former))[0]] == [*former]
    assert {s.id for s in lines} - {s.id for s in former} == {
        "002.png",
        "016.png",
        "024.png",
        "026.png",
    }


def test_a_copy_in_another_format_is_a_twin_and_the_same_text_alone_is_not(tmp_path):
    lines, val = write_words(tmp_path / "lines", 4, LETTERS), tmp_path / "val"
    val.mkdir()
    Image.open(lines / "001.png").save(val / "copy.tif")
    Image.open(lines / "002.png").rotate(2).save(val / "002.png")
    shutil.copy(lines / "001.gt.txt", val / "copy.gt.txt")
    shutil.copy(lines / "002.gt.txt", val)
    assert twins(read_dataset(lines), read_dataset(val)) == [1]


def test_loose_sloping_crops_are_trained_on_as_tight_lines(tmp_path):
    spec, tight = crnn.load().spec, read_dataset(Path(__file__).parents[2] / "data" / "samples")[:4]
    for index, sample in enumerate(tight):
        image = sample.image.open().convert("L")
        paper = int(np.median(image))
        loose = ImageOps.expand(image, image.height, paper).rotate(
            5, Image.BICUBIC, True, fillcolor=paper
        )
        loose.save(tmp_path / f"{index}.png")
        (tmp_path / f"{index}.gt.txt").write_text(sample.text, encoding="utf-8")
    cut, whole = Cache(read_dataset(tmp_path), spec, 1, sample_line), Cache(tight, spec, 1)
    ratios = [cut[index].width / whole[index].width for index in range(4)]
    assert ratios == pytest.approx([1] * 4, rel=0.25)
    paths = [f"dataset.train={write_words(tmp_path / '.train', 4)}", f"dataset.val={tmp_path}"]
    assert train(*paths, "trainer.max_steps=1", f"out={tmp_path / '.run'}") == 0
    assert summary(tmp_path / ".run")["initial_cer"] < 0.1
