"""Searchable PDF, as PDFium and poppler see it."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image

from crnn.images import open_image
from crnn.outputs.pdf import write_pdf as write_searchable
from crnn.pages.layout import Layout, Region, TextLine, Word, corners
from crnn.reading.page_reader import Page
from crnn.reading.sources import file_sources
from tests.painted import write_painted_model
from tests.painted_pages import box, painted_page, write_pdf

LINES = ["The ferry (leaves)", "at seven"]
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler is absent")


def texts(path):
    with pdfium.PdfDocument(path) as pdf:
        pages = [page.get_textpage().get_text_range() for page in pdf]
    return ["\n".join(map(str.strip, text.splitlines())) for text in pages]


def rendered(path, index, width):
    with pdfium.PdfDocument(path) as pdf:
        page = pdf[index]
        return page.render(scale=(width - 0.01) / page.get_width()).to_pil().convert("RGB")


def search(path, word, size=(640, 400)):
    """The box of each match on the first page, in the pixels of the page as it is shown."""
    with pdfium.PdfDocument(path) as pdf:
        page = pdf[0]
        text, to_pixels = page.get_textpage(), pdfium.PdfPosConv(page, (0, 0, *size, 0))
        searcher, boxes = text.search(word), []
        for start, count in iter(searcher.get_next, None):
            text.count_rects(start, count)
            left, bottom, right, top = text.get_rect(0)
            ends = np.array([to_pixels.to_bitmap(left, top), to_pixels.to_bitmap(right, bottom)])
            boxes.append((*ends.min(axis=0), *ends.max(axis=0)))
        return boxes


def poppler(*options):
    return subprocess.run(["pdftotext", *options, "-"], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_a_search_lands_on_the_word_and_the_page_is_untouched(run_predict, rotate):
    write_pdf("a.pdf", [painted_page(LINES), painted_page(["two"])], rotate, border=15)
    assert run_predict("a.pdf", "-o", "b.pdf")[0] == 0
    assert texts("b.pdf") == ["\n".join(LINES), "two"]
    assert search("b.pdf", "ferry") == [pytest.approx(box(0, 4, 9), abs=1)]
    assert rendered("a.pdf", 0, 640) == rendered("b.pdf", 0, 640)
    with pikepdf.open("a.pdf") as before, pikepdf.open("b.pdf") as after:
        scans = [pdf.pages[0].Resources.XObject.S.read_raw_bytes() for pdf in (before, after)]
        assert scans[0] == scans[1]
        assert (after.docinfo.Title, after.check_pdf_syntax()) == ("A scan", [])


@needs_poppler
@pytest.mark.parametrize("rotate", [0, 90])
def test_poppler_finds_the_same_words(run_predict, rotate):
    write_pdf("a.pdf", [painted_page(LINES)], rotate, border=15)
    run_predict("a.pdf", "-o", "b.pdf")
    result = poppler("-bbox", "-cropbox", "b.pdf")
    words = {text: place for place, text in re.findall("<word (.*)>(.*)</word>", result.stdout)}
    assert (sorted(words), result.stderr) == (sorted(" ".join(LINES).split()), "")
    place = [2 * float(number) for number in re.findall(r"[\d.]+", words["seven"])]
    assert place == pytest.approx(box(1, 3, 8), abs=1)


def test_right_to_left_text_is_found_in_logical_order(run_predict, tmp_path):
    model = write_painted_model(tmp_path / "rtl.safetensors", "rtl")
    painted_page(["ابت تب", "بب"], direction="rtl").save("a.png")
    assert run_predict("a.png", "--model", model, "-o", "a.pdf")[0] == 0
    assert texts("a.pdf") == ["ابت تب\nبب"]
    assert search("a.pdf", "ابت") == [pytest.approx(box(0, 3, 6), abs=1)]
    if shutil.which("pdftotext"):
        assert "ابت" in poppler("a.pdf").stdout


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_any_script_on_a_page_that_is_then_turned_upright(tmp_path, turn):
    words = ["naïve", "数据", "हिन्दी", "𠮷𝔸"]
    places = [corners(box(0, 5 * n, 5 * n + 4)) for n in range(4)]
    line = TextLine("l1", places[0], text=" ".join(words))
    line = replace(line, words=tuple(Word(*at, 1.0) for at in zip(words, places, strict=True)))
    scan = Image.new("L", (640, 400), 255)
    for _ in range(turn // 90):
        line = line.moved(lambda point, width=scan.width: (point[1], width - point[0]))
        scan = scan.rotate(90, expand=True)
    scan.save(tmp_path / "a.png")
    layout = Layout(scan.size, (Region("r1", (line,)),), turn=turn)
    with (tmp_path / "a.pdf").open("wb") as file:
        write_searchable([Page(next(file_sources(str(tmp_path / "a.png"))), layout)], file)
    assert texts(tmp_path / "a.pdf") == [" ".join(words)]
    assert search(tmp_path / "a.pdf", "数据") == [pytest.approx(box(0, 5, 9), abs=1)]


def test_a_page_that_has_its_text_does_not_get_it_twice(run_predict):
    write_pdf("a.pdf", [painted_page(LINES)])
    assert run_predict("a.pdf", "-o", "b.pdf")[0] == 0
    assert run_predict("b.pdf", "-o", "c.pdf") == (0, "", "1 page had text already: b.pdf#1\n")
    assert texts("c.pdf") == texts("b.pdf")
    # Some scanners hide their text under the image, or in the wrong place.
    write_pdf("d.pdf", [painted_page(LINES)], extra=b"BT 3 Tr /F 5 Tf 9 9 Td (old) Tj ET")
    assert run_predict("d.pdf", "-o", "e.pdf")[0] == 0
    assert texts("e.pdf") == ["old"]


def test_a_scan_with_a_stamp_gets_the_words_that_it_lacks(run_predict):
    left, _, _, bottom = box(1, 3, 8)
    over_a_word = b"%d %d Td (WWWWWW) Tj" % (left / 2, 200 - bottom / 2)
    write_pdf("a.pdf", [painted_page(LINES)], extra=b"0.66 g BT /F 10 Tf " + over_a_word + b" ET")
    assert run_predict("a.pdf", "-o", "b.pdf")[0] == 0
    assert sorted(texts("b.pdf")[0].split()) == ["(leaves)", "The", "WWWWWW", "at", "ferry"]


def test_restrictions_stay(run_predict):
    forbidding = pikepdf.Encryption(owner="x", allow=pikepdf.Permissions(print_highres=False))
    write_pdf("a.pdf", [painted_page(LINES)], encryption=forbidding)
    assert run_predict("a.pdf", "-o", "b.pdf")[0] == 0
    assert texts("b.pdf") == ["\n".join(LINES)]
    with pikepdf.open("b.pdf") as pdf:
        assert not pdf.allow.print_highres


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return {"exif": exif}


@pytest.mark.parametrize(
    ("name", "mode", "options", "is_copied"),
    [
        ("a.jpg", "RGB", {}, True),
        ("a.jpg", "L", turned(6), True),
        ("a.jpg", "CMYK", {}, True),
        ("a.jpg", "L", turned(5), False),
        ("a.jp2", "RGB", {}, True),
        ("a.png", "RGB", turned(8), True),
        ("a.png", "P", {}, True),
        ("a.png", "1", {}, True),
        ("a.png", "RGBA", {}, False),
        ("a.tif", "1", {"compression": "group4"}, True),
        ("a.tif", "1", {"compression": "group4", "dpi": (200, 100)}, True),
        ("a.tif", "1", {"compression": "group4", **turned(6)}, True),
        ("a.tif", "L", {"compression": "tiff_lzw"}, False),
        ("a.webp", "RGB", {}, False),
    ],
)
def test_an_image_becomes_a_page_that_looks_the_same(run_predict, name, mode, options, is_copied):
    image = Image.new("RGB", (160, 96), "white")
    image.paste("navy", (16, 16, 80, 48))
    image.convert(mode, dither=Image.Dither.NONE).save(name, **options)
    assert run_predict(name, "--layout", "line", "-o", "a.pdf")[0] == 0
    shown = open_image(name).convert("RGB")
    page = rendered("a.pdf", 0, shown.width)
    assert page.size == shown.size
    assert np.abs(np.asarray(page, int) - shown).mean() < (8 if mode == "CMYK" else 2)
    with pikepdf.open("a.pdf") as pdf:
        stored = pdf.pages[0].Resources.XObject.Scan.read_raw_bytes()
    assert (stored in Path(name).read_bytes()) == is_copied


@pytest.mark.parametrize("limit", ["PART_BYTES", "PART_FILES", None])
def test_several_files_are_joined_in_order(run_predict, monkeypatch, limit):
    if limit:
        monkeypatch.setattr(f"crnn.outputs.pdf.{limit}", 1)
    painted_page(["a", "b"]).save("1.tif", save_all=True, append_images=[painted_page([])])
    write_pdf("2.pdf", [painted_page(["c"]), painted_page(["d"])])
    Path("3.png").write_bytes(b"no image")
    painted_page(["e", "a"]).save("4.png")
    for _ in range(2):
        assert run_predict(".", "-o", "all.pdf")[0] == 1
        assert texts("all.pdf") == ["a\nb", "", "c", "d", "e\na"]
