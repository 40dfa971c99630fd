"""Pages, PDFs and TIFFs, and the options that come with them."""

import json
import os
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from PIL import Image

from crnn.pages.layout import Layout
from tests.painted import paint, write_lines
from tests.painted_pages import BACKDROP, box, painted_page, write_pdf

LINES = ["one two", "three", "", "four"]


def rows(out):
    return [tuple(row.split("\t")[:2]) for row in out.splitlines()]


def objects(out):
    return [json.loads(row) for row in out.splitlines()]


def test_words_pages_tiffs_and_pdfs_in_one_folder(run_predict, tmp_path):
    pages = [painted_page(["a", "b"]), painted_page(["c", "d"])]
    write_lines(tmp_path, {"in/a.png": "word"})
    pages[0].save("in/b.png")
    pages[1].save("in/c.tif", save_all=True, append_images=[paint("line")])
    write_pdf("in/d.PDF", [painted_page(["e"]), pages[1]])
    status, out, err = run_predict("in")
    assert [(os.path.basename(name), text) for name, text in rows(out)] == [
        *[("a.png", "word"), ("b.png#l1", "a"), ("b.png#l2", "b")],
        *[("c.tif#1#l1", "c"), ("c.tif#1#l2", "d"), ("c.tif#2", "line")],
        *[("d.PDF#1#l1", "e"), ("d.PDF#2#l1", "c"), ("d.PDF#2#l2", "d")],
    ]
    assert (status, err) == (0, "read 7 lines on 4 pages\n")


@pytest.mark.parametrize(("rotate", "border"), [(0, 0), (90, 10)])
def test_boxes_are_in_the_pixels_of_the_scan(run_predict, rotate, border):
    write_pdf("a.pdf", [painted_page(LINES)], rotate, border)
    first, _, last = objects(run_predict("a.pdf", "--format", "jsonl")[1])
    assert (last["path"], last["page"], last["line"], last["text"]) == ("a.pdf", 1, "l3", "four")
    assert last["box"] == list(box(3, 0, 4))
    assert [word["box"] for word in first["words"]] == [list(box(0, 0, 3)), list(box(0, 4, 7))]


def test_a_pdf_is_rendered_at_its_scans_resolution_or_else_at_300_dpi(run_predict, finder_calls):
    write_pdf("scan.pdf", [painted_page(LINES)])
    with pikepdf.open("scan.pdf") as scan, pikepdf.new() as pdf:
        nested = pdf.add_blank_page(page_size=(160, 100))
        nested.add_overlay(scan.pages[0])
        pdf.add_blank_page(page_size=(72, 144))
        pdf.add_blank_page(page_size=(14_400, 14_400))
        pdf.save("a.pdf")
    assert run_predict("a.pdf", "--threads", "1", "--draw", ".")[0] == 0
    assert finder_calls[:2] == [(640, 400), (300, 600)]
    assert 2500 <= finder_calls[2][0] < 5000


def test_a_large_jpeg_is_decoded_at_a_fraction_of_its_size(run_predict, finder_calls):
    painted_page(LINES, (640, 160 * 2)).resize((5120, 2560), Image.NEAREST).save(
        "a.jpg", quality=95
    )
    found = objects(run_predict("a.jpg", "--format", "jsonl")[1])
    assert finder_calls == [(2560, 1280)]
    assert [(row["text"], row["box"]) for row in found][1] == (
        "three",
        [8 * n for n in box(1, 0, 5)],
    )


def test_small_print_on_a_large_jpeg_is_looked_for_again(run_predict, finder_calls):
    painted_page(LINES, (5120, 1400)).save("a.jpg", quality=95)
    assert [text for _, text in rows(run_predict("a.jpg")[1])] == list(filter(None, LINES))
    assert finder_calls == [(2560, 700), (5120, 1400)]


def test_a_jpeg_that_is_blank_in_grey_is_looked_at_in_colour(run_predict, monkeypatch):
    modes = []

    def find_nothing(image, direction):
        modes.append(image.mode)
        return Layout(image.size)

    monkeypatch.setattr("crnn.loading.load_finder", lambda: find_nothing)
    Image.new("RGB", (700, 700), "green").save("a.jpg")
    assert (run_predict("a.jpg")[0], modes) == (0, ["L", "RGB"])


def test_a_loose_crop_is_one_row_with_spans_in_its_own_columns(run_predict):
    painted_page(["ab cd"], (400, 160)).save("a.png")
    assert rows(run_predict("a.png")[1]) == [("a.png", "ab cd")]
    (row,) = objects(run_predict("a.png", "--format", "jsonl")[1])
    assert "line" not in row
    assert (row["words"][1]["start"], row["words"][1]["end"]) == box(0, 3, 5)[::2]
    assert rows(run_predict("a.png", "--layout", "page")[1]) == [("a.png#l1", "ab cd")]


def test_tight_lines_and_layout_line_never_load_the_finder(run_predict, tmp_path, monkeypatch):
    monkeypatch.setattr("crnn.loading.load_finder", lambda: pytest.fail("it was loaded"))
    write_lines(tmp_path, {"a.png": "word"})
    painted_page(LINES).save("b.png")
    assert rows(run_predict("a.png")[1]) == [("a.png", "word")]
    assert [name for name, _ in rows(run_predict("b.png", "--layout", "line")[1])] == ["b.png"]


def test_a_blank_line_has_its_row_and_a_blank_page_is_named(run_predict):
    Image.new("L", (400, 40), BACKDROP).save("line.png")
    Image.new("L", (400, 600), BACKDROP).save("page.png")
    status, out, err = run_predict("line.png", "page.png")
    assert (status, rows(out)) == (0, [("line.png", "")])
    assert "1 page without text: page.png" in err


def test_bad_files_are_named_once_and_the_rest_are_read(run_predict, tmp_path):
    write_pdf("good.pdf", [painted_page(["a"])])
    write_pdf(
        "locked.pdf", [painted_page(["a"])], encryption=pikepdf.Encryption(user="x", owner="x")
    )
    Path("cut.pdf").write_bytes(Path("good.pdf").read_bytes()[:300])
    Path("empty.pdf").touch()
    os.mkfifo(tmp_path / ".pipe")
    for name in ("x.pdf", "z.png"):
        os.symlink(".pipe", name)
    for paths in (["."], sorted(path.name for path in tmp_path.glob("*.p??"))):
        status, out, err = run_predict(*paths)
        assert (status, [text for _, text in rows(out)]) == (1, ["a"])
        names = ("cut.pdf: a damaged", "empty.pdf: a damaged", "locked.pdf: encrypted")
        assert [err.count(name) for name in (*names, "x.pdf", "z.png")] == [1] * 5


def test_limits_are_refused_at_once(run_predict, monkeypatch):
    page = painted_page(["a"])
    write_pdf("a.pdf", [page] * 3)
    page.save("a.tif", save_all=True, append_images=[page] * 2)
    write_pdf("b.pdf", [page])
    monkeypatch.setattr("crnn.reading.pdf.MAX_PAGES", 2)
    monkeypatch.setattr("crnn.tiff.MAX_PAGES", 2)
    monkeypatch.setattr("crnn.reading.pdf.MAX_PIXELS", 1000)
    status, out, err = run_predict(".")
    assert (status, out, err.count("the limit is 2 pages")) == (1, "", 2)
    assert "b.pdf#1: the limit is 1,000 pixels" in err


def test_files_that_are_not_read_are_counted(run_predict, tmp_path):
    write_lines(tmp_path, {"a.png": ("a", "label")})
    for name in ("b.docx", "c.docx", "d.heic"):
        Path(name).write_bytes(b"PK")
    status, _, err = run_predict(".")
    assert status == 0
    assert "passed over 3 files (2 .docx, 1 .heic)" in err


def test_text_is_set_in_paragraphs_and_pages(run_predict):
    write_pdf("a.pdf", [painted_page(LINES), painted_page([]), painted_page(["five"])])
    expected = "one two\nthree\n\nfour\n\f\n\ffive\n"
    assert run_predict("a.pdf", "--format", "txt", "-o", "-")[1] == expected
    assert run_predict("a.pdf", "-o", "out/")[0] == 0
    assert run_predict("a.pdf", "-o", "a.txt")[0] == 0
    assert Path("out/a.txt").read_text() == Path("a.txt").read_text() == expected


def test_doubtful_readings_are_emptied_and_named(run_predict):
    paint("sure").save("a.png")
    paint("unsure", ink=135).save("b.png")
    status, out, err = run_predict(".", "--min-confidence", "0.9", "--nbest", "2")
    assert (status, rows(out)) == (0, [("./a.png", "sure"), ("./b.png", "")])
    assert 0 < float(out.split()[-1]) < 0.9
    assert "1 doubtful line left empty: ./b.png" in err
    out = run_predict(".", "--min-confidence", "0.9", "--format", "jsonl")[1]
    assert [row.get("doubtful") for row in objects(out)] == [None, True]
    assert "unsure" not in out


def test_the_summary_names_doubtful_pages(run_predict):
    page = painted_page(LINES)
    page.save("clear.png")
    page.point(lambda value: max(value, 122)).save("faint.png")
    assert run_predict(".")[2].endswith("1 doubtful page to look at: ./faint.png\n")


@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.jsonl"])
def test_a_resumed_table_equals_an_unbroken_one(run_predict, finder_calls, name):
    os.mkdir("in")
    painted_page(["a", "b"]).save("in/a.png")
    write_pdf("in/b.pdf", [painted_page(["c", "d"], (width, 400)) for width in (640, 600, 600)])
    painted_page(["e", "f"], (500, 400)).save("in/c.png")
    assert run_predict("in", "-o", name)[0] == 0
    whole = Path(name).read_bytes()
    Path(f"cut-{name}").write_bytes(whole[: len(whole) * 3 // 4 - 3])
    finder_calls.clear()
    assert run_predict("in", "-o", f"cut-{name}", "--resume")[0] == 0
    assert Path(f"cut-{name}").read_bytes() == whole
    assert (640, 400) not in finder_calls


@pytest.mark.parametrize("form", ["txt", "page", "alto", "hocr", "pdf"])
def test_files_are_resumed_written_again_and_kept_once_edited(run_predict, finder_calls, form):
    os.mkdir("in")
    painted_page(["a", "b"]).save("in/a.png")
    command = ("in", "--format", form, "-o", "in")
    assert run_predict(*command)[0] == 0
    (first,) = Path("in").glob("a.[!p]*" if form != "pdf" else "a.pdf")
    painted_page(["c", "d"], (500, 400)).save("in/b.png")
    finder_calls.clear()
    assert run_predict(*command, "--resume")[0] == 0
    assert finder_calls == [(500, 400)]
    assert run_predict(*command)[0] == 0
    assert len(finder_calls) == 3
    first.write_bytes(edited := first.read_bytes().replace(b"\n", b" \n", 1))
    assert run_predict("in/a.png", *command[1:])[0] == 1
    assert first.read_bytes() == edited
    assert run_predict("in/a.png", *command[1:], "--force")[0] == 0
    assert first.read_bytes() != edited


@pytest.mark.parametrize("name", ["out.tsv", "out.pdf", "out.hocr", "out.xml"])
def test_a_run_that_reads_nothing_keeps_the_earlier_output(run_predict, name):
    painted_page(LINES).save("a.png")
    assert run_predict("a.png", "-o", name)[0] == 0
    before = Path(name).read_bytes()
    Path("bad.png").write_bytes(b"no image")
    assert run_predict("bad.png", "-o", name)[0] == 1
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    "options",
    [
        "-o out.json",
        "-o out.xlsx",
        "--format hocr -o out.docx",
        "--format tsv -o out.pdf",
        "--format pdf",
        "--format xml -o out",
        "--format alto -o out.xml",
        "--resume",
        "-o a.pdf",
    ],
)
def test_what_cannot_be_honoured_is_refused_before_reading(run_predict, finder_calls, options):
    write_pdf("a.pdf", [painted_page(LINES)] * 2)
    status, out, err = run_predict("a.pdf", *options.split())
    assert (status, out, finder_calls, os.listdir()) == (2, "", [], ["a.pdf"])
    assert err.startswith("error: ")


def test_drawings_mark_the_lines_and_are_not_read_as_pages(run_predict):
    painted_page(LINES).save("a.png")
    assert run_predict(".", "--draw", ".")[1] == run_predict(".", "--draw", ".")[1]
    is_coloured = np.ptp(np.asarray(Image.open("a.lines.png")), axis=2) > 0
    left, top, right, bottom = box(3, 0, 4)
    assert is_coloured[top:bottom, left:right].all()
    assert not is_coloured[bottom + 10 :].any()
