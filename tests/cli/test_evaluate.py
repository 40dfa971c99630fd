import json

import jiwer
import pytest
from lxml import html

from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from crnn.data.overlap import TRAINED_FILE, encode_fingerprints, fingerprints
from crnn.pages import page_xml
from crnn.pages.layout import Layout, Region, TextLine, corners
from tests.painted import write_lines, write_painted_model
from tests.painted_pages import box, painted_page


def evaluate(capsys, *arguments):
    assert main(["evaluate", "--json", *map(str, arguments)]) == 0
    out, err = capsys.readouterr()
    return json.loads(out), err


def test_rates_are_of_the_corpus_after_the_text_rules(painted, tmp_path, capsys):
    lines = {"a.png": ("é b", " e\u0301  b"), "b.png": ("x", "€"), "c.png": ("ab cd", "ab cde")}
    write_lines(tmp_path, lines | {"corrupt.png": ("a", "a")})
    (tmp_path / "corrupt.png").write_bytes(b"")
    result, err = evaluate(capsys, tmp_path, "--model", painted)
    figures = [result[key] for key in ("cer", "wer", "line_accuracy", "samples", "skipped")]
    assert figures == pytest.approx([2 / 10, 2 / 5, 1 / 3, 3, 1])
    assert "corrupt.png" in err


def test_a_label_past_the_limit_is_skipped(painted, tmp_path, capsys):
    write_lines(tmp_path, {"a.png": ("a", "a"), "b.png": ("b", "b" * 10_001)})
    result, err = evaluate(capsys, tmp_path, "--model", painted)
    assert (result["cer"], result["skipped"]) == (0, 1)
    assert "the limit is 10,000" in err


def test_scene_text(painted, tmp_path, capsys):
    lines = {"a.png": ("Café!", "CAFE"), "b.png": ("no", "now"), "c.png": ("?", "!")}
    result, _ = evaluate(capsys, write_lines(tmp_path, lines), "--model", painted, "--scene-text")
    assert (result["line_accuracy"], result["samples"], result["skipped"]) == (0.5, 2, 1)


def test_no_readable_image_is_an_error(painted, tmp_path):
    write_lines(tmp_path, {"a.png": ("a", "a")})
    (tmp_path / "a.png").write_bytes(b"")
    assert main(["evaluate", str(tmp_path), "--model", painted]) == 2


def test_the_report_is_self_contained_and_escaped(painted, tmp_path, capsys):
    attack = "<script>{{7*7}}</script>"
    lines = {"a&b/1.png": (attack + "rn", attack + "m"), "c/2.png": ("ok", "ok")}
    report = tmp_path / "new" / "report.html"
    evaluate(capsys, write_lines(tmp_path / "data", lines), "--model", painted, "--report", report)
    page = html.parse(report)
    assert not page.xpath("//script | //link")
    assert {source[:11] for source in page.xpath("//@src")} == {"data:image/"}
    assert [each.text_content() for each in page.xpath("//dd[del]")] == [attack + "m"]
    assert page.xpath("//del/text() | //ins/text()") == ["m", "rn"]
    rows = [[cell.text_content().strip() for cell in row] for row in page.xpath("//tr")]
    assert ["m", "rn", "1"] in rows
    assert ["a&b", "1", "8.00%", "100.00%", "0.0%"] in rows


@pytest.mark.parametrize(("label", "directions"), [("اب", []), ("ات", ["rtl"] * 3)])
def test_the_report_runs_right_to_left(tmp_path, capsys, label, directions):
    model = write_painted_model(tmp_path / "rtl.safetensors", "rtl")
    data = write_lines(tmp_path / "data", {"a.png": ("اب", label)}, "rtl")
    evaluate(capsys, data, "--model", model, "--report", tmp_path / "report.html")
    assert html.parse(tmp_path / "report.html").xpath("//dd/@dir") == directions


def test_ignore_case(painted, tmp_path, capsys):
    data = write_lines(tmp_path, {"a.png": ("Total", "TOTAL")})
    assert evaluate(capsys, data, "--model", painted)[0]["cer"] == 0.8
    assert evaluate(capsys, data, "--model", painted, "--ignore-case")[0]["cer"] == 0


def test_find_lines_uses_the_xml_only_as_the_truth(painted, finder_calls, tmp_path, capsys):
    painted_page(["it's one", "two ſix", "extra"]).save(tmp_path / "p.png")
    truth = {"two six": box(1, 0, 7), "it’s one": box(0, 0, 8), "lost": box(8, 0, 4)}
    lines = tuple(TextLine(f"l{len(text)}", corners(at), text=text) for text, at in truth.items())
    layout = Layout((640, 400), (Region("r", lines),))
    (tmp_path / "p.xml").write_bytes(page_xml.write(layout, "p.png"))
    summary = evaluate(capsys, tmp_path, "--model", painted, "--find-lines")[0]
    assert summary == {
        "cer": pytest.approx(jiwer.cer("two six it's one lost", "it's one two six extra")),
        "word_error": pytest.approx(1 - 4 / 5),
        "lines_found": pytest.approx(2 / 3),
        "boxes_per_line": 1,
        "pages": 1,
        "lines": 3,
    }
    write_lines(tmp_path, {"a.png": ("a", "a")})
    assert main(["evaluate", str(tmp_path), "--model", painted, "--find-lines"]) == 2


def test_says_when_the_model_was_trained_on_the_lines(tmp_path, capsys):
    data = write_lines(tmp_path / "data", {"a.png": ("a", "a"), "b.png": ("b", "b")})
    model = write_painted_model(tmp_path / "model.safetensors")
    assert "trained on" not in evaluate(capsys, data, "--model", model)[1]
    known = fingerprints([read_dataset(data)[0]])
    (tmp_path / TRAINED_FILE).write_bytes(encode_fingerprints(known))
    assert "trained on 1 of these 2 lines" in evaluate(capsys, data, "--model", model)[1]
