import json

import pytest
from lxml import html

from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from tests.painted import SYMBOL_WIDTH, paint, write_lines


@pytest.fixture
def audit(painted, capsys):
    def run(*arguments):
        assert main(["audit", "--json", "--model", painted, *map(str, arguments)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_a_clear_contradiction_outranks_many_doubts(audit, tmp_path):
    lines = {"faint.png": ("", "bbbbbbbb"), "right.png": ("a", "a"), "slip.png": ("bca", "bba")}
    write_lines(tmp_path, lines)
    paint("cccccccc", ink=190).save(tmp_path / "faint.png")
    slip, faint = audit(tmp_path)
    assert (slip["id"], slip["label"], slip["suggestion"]) == ("slip.png", "bba", "bca")
    assert slip["score"] > faint["score"] > 0
    place = {"label": "b", "suggestion": "c", "start": SYMBOL_WIDTH, "end": 2 * SYMBOL_WIDTH}
    assert slip["places"] == [place]


def test_a_doubt_elsewhere_in_the_line_does_not_dilute_a_slip(audit, tmp_path):
    write_lines(tmp_path, {"alone.png": ("c-c", "b-c"), "doubt.png": ("", "b-b")})
    image = paint("c-c")
    image.paste(paint("c", ink=190), (2 * SYMBOL_WIDTH, 0))
    image.save(tmp_path / "doubt.png")
    first, second = audit(tmp_path)
    assert first["score"] == pytest.approx(second["score"], abs=0.01)


def test_labels_that_the_model_cannot_write_are_listed(audit, tmp_path):
    lines = {"long.png": ("a", "abcdefgh"), "euro.png": ("5E", "5€"), "blank.png": ("", "a")}
    rows = audit(write_lines(tmp_path, lines))
    assert rows[0]["id"] == "long.png"
    assert {row["id"] for row in rows if row["score"] > 1} == set(lines)


def test_the_report_offers_corrections_that_a_dataset_takes(audit, tmp_path):
    text = '"><b>&amp;'
    data = write_lines(tmp_path / "data", {"a&b/é.png": (text, "wrong"), "b.png": ("b", "b")})
    before = {file: file.read_bytes() for file in (tmp_path / "data").rglob("*.*")}
    audit(data, "--report", tmp_path / "audit.html")
    (row,) = html.parse(tmp_path / "audit.html").xpath("//article")
    (suggestion,) = row.xpath(".//input[@type='text']/@value")
    corrections = tmp_path / "corrections.tsv"
    corrections.write_text(f"{row.get('data-id')}\t{suggestion}\n", encoding="utf-8")
    assert [each.text for each in read_dataset(data, corrections=corrections)] == [text, "b"]
    assert audit(data, "--corrections", corrections, "--report", tmp_path / "again.html") == []
    carried_over = html.parse(tmp_path / "again.html").xpath("//@data-earlier")
    assert carried_over == [corrections.read_text(encoding="utf-8")]
    assert {file: file.read_bytes() for file in (tmp_path / "data").rglob("*.*")} == before
