import csv
import json
import os
import shlex
import subprocess
import sys

import pytest

from crnn.cli.main import main
from tests.painted import paint, write_lines, write_painted_model


@pytest.fixture
def predict(painted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["predict", "--model", painted, *arguments])
        out, err = capsys.readouterr()
        return status, out.replace(os.sep, "/") if os.sep != "/" else out, err

    return run


def fields(out):
    return [tuple(row.split("\t")[:2]) for row in out.splitlines()]


def test_rows_are_raw_sorted_and_recursive(predict, tmp_path):
    lines = {"in/a.PNG": "007", "in/b/c.png": 'a,"b"', "in/d.png": "][^ ${x}", "z.png": ""}
    write_lines(tmp_path, lines)
    status, out, err = predict("z.png", "in", "in/d.png")
    assert (status, fields(out), err) == (0, list(lines.items()), "")
    assert all(0.99 < float(row.split("\t")[2]) <= 1 for row in out.splitlines())


def test_a_corrupt_file_is_named_and_the_rest_are_read(predict, tmp_path):
    write_lines(tmp_path, {"a.png": "a", "c.png": "c"})
    (tmp_path / "b.png").write_bytes(b"no image")
    (tmp_path / "b.tif").write_bytes(b"")
    status, out, err = predict(".", "absent.png")
    assert (status, fields(out)) == (1, [("./a.png", "a"), ("./c.png", "c")])
    assert [err.count(name) for name in ("b.png", "b.tif", "absent.png")] == [1, 1, 1]


@pytest.mark.parametrize(("path", "message"), [(".", "no images"), ("absent", "does not exist")])
def test_nothing_to_do(predict, path, message):
    status, out, err = predict(path)
    assert (status, out) == (2, "")
    assert message in err


def test_every_page_of_a_tiff(predict, tmp_path):
    paint("one").save(tmp_path / "a.tif", save_all=True, append_images=[paint("two")])
    assert fields(predict("a.tif")[1]) == [("a.tif#1", "one"), ("a.tif#2", "two")]
    rows = map(json.loads, predict("a.tif", "--format", "jsonl")[1].splitlines())
    assert [(row["path"], row["page"]) for row in rows] == [("a.tif", 1), ("a.tif", 2)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_awkward_names(predict, tmp_path):
    names = ["a\tb\n.png", os.fsdecode(b"caf\xe9.png"), "数据.png"]
    write_lines(tmp_path, dict.fromkeys(names, "x"))
    assert predict(*names, "-o", "out.tsv")[0] == predict(*names, "-o", "out.jsonl")[0] == 0
    paths = [row.split(b"\t")[0] for row in (tmp_path / "out.tsv").read_bytes().splitlines()]
    assert paths == [rb"a\tb\n.png", b"caf\xe9.png", "数据.png".encode()]
    rows = (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(row)["path"] for row in rows] == names


def test_jsonl_has_positions_and_nbest(predict, tmp_path):
    paint("ab c", ink=180).save(tmp_path / "a.png")
    row = json.loads(predict("a.png", "--format", "jsonl", "--nbest", "3")[1])
    assert (row["path"], row["text"]) == ("a.png", "ab c")
    words = [(word["text"], word["start"], word["end"]) for word in row["words"]]
    assert words == [("ab", 0, 24), ("c", 36, 48)]
    assert [symbol["text"] for symbol in row["symbols"]] == list("ab c")
    scores = [reading["score"] for reading in row["nbest"]]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)


def test_csv_cells_stay_text(predict, tmp_path):
    write_lines(tmp_path, {"=a.png": "=1+1", "b.png": " @x", "c.png": 'é,";=1'})
    assert predict("=a.png", "b.png", "c.png", "-o", "out.csv")[0] == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["path"], row["text"]) for row in csv.DictReader(file)]
    assert rows == [("'=a.png", "'=1+1"), ("b.png", "' @x"), ("c.png", 'é,";=1')]


def test_right_to_left_text_is_in_logical_order(predict, tmp_path):
    model = write_painted_model(tmp_path / "rtl.safetensors", "rtl")
    write_lines(tmp_path, {"a.png": "اب 12 ت"}, "rtl")
    assert fields(predict("a.png", "--model", model)[1]) == [("a.png", "اب 12 ت")]


def test_says_when_nothing_fits(predict, tmp_path):
    write_lines(tmp_path, {"a.png": "a"})
    status, out, err = predict("a.png", "--pattern", "[0-9]{9}")
    assert (status, out) == (1, "a.png\t\t0.0000\n")
    assert "a.png: no reading fits" in err


@pytest.mark.parametrize("name", ["a.gt.txt", "a.png"])
def test_the_output_replaces_no_label_or_image(predict, tmp_path, name):
    write_lines(tmp_path, {"a.png": ("a", "label")})
    before = (tmp_path / name).read_bytes()
    assert predict(".", "-o", name)[0] == 2
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [("| true", 1, ""), ("> /dev/full", 2, "No space left"), (">&-", 2, "output is closed")],
)
def test_output_that_cannot_be_written(painted, tmp_path, redirection, status, message):
    write_lines(tmp_path, {"a.png": "a"})
    command = shlex.join([sys.executable, "-m", "crnn", "predict", "a.png", "--model", painted])
    shell = ["bash", "-o", "pipefail", "-c", f"{command} {redirection}"]
    result = subprocess.run(shell, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == status
    assert message in result.stderr
    assert "Traceback" not in result.stderr
