import json

import pytest

from crnn.cli.main import main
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
