import csv
import io
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crnn.data.dataset import read_dataset
from crnn.data.formats.delimited import delimited_rows
from crnn.errors import CrnnError
from crnn.files.rows import PREDICTION_COLUMNS, csv_row, tsv_row
from tests.data.files import TRICKY_LABELS, listed, reasons, write

ROWS = [(f"img/w {number}.png", label) for number, label in enumerate(TRICKY_LABELS)]


def joined(template, rows=ROWS):
    return "".join(template.format(*row) + "\n" for row in rows)


def spreadsheet(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


def as_json(make):
    return [make(name, label) for name, label in ROWS]


def spelled(label):
    return " ".join("<space>" if symbol == " " else symbol for symbol in label)


def escaped(label):
    return label.replace("\\", "\\\\").replace('"', '\\"')


LISTS = {
    "raw.tsv": joined("{}\t{}"),
    "windows.txt": "\ufeff" + joined("{}\t{}\r\n\r").replace("img/", "img\\"),
    "header.tsv": "Exported labels\n\nImage\tText\n" + joined("{}\t{}"),
    "unknown-header.tsv": "Bild\tInhalt\n" + joined("{}\t{}\t"),
    "reversed.tsv": joined("{1}\t{0}"),
    "predicted.tsv": joined("{}\t{}\t0.98"),
    "other-case.tsv": joined("{}\t{}").replace(".png", ".PNG"),
    "no-suffix.tsv": joined("{}\t{}").replace(".png", ""),
    "no-folder.tsv": joined("{}\t{}").replace("img/", ""),
    "elsewhere.tsv": joined("C:/Users/data/{}\t{}").replace("/", "\\"),
    "pandas.tsv": spreadsheet([("file", "label"), *ROWS], delimiter="\t"),
    "spaces.txt": "# a comment\n" + joined("{} {} "),
    "metadata.csv": spreadsheet([("file_name", "text"), *ROWS]),
    "headless.csv": spreadsheet(ROWS),
    "padded.csv": spreadsheet(ROWS).replace(".png,", ".png, "),
    "excel.csv": "\ufeffsep=;\r\n"
    + spreadsheet(
        [("Text", "Note", "File Name", ""), *((b, "n", a, "") for a, b in ROWS), ("",) * 4],
        delimiter=";",
    ),
    "easyocr.csv": "filename,words\n" + joined("{},{}"),
    "icdar.txt": joined('{}, "{}"', [(name, escaped(label)) for name, label in ROWS]),
    "pylaia.txt": joined("{} {}", [(name, spelled(label)) for name, label in ROWS]),
    "doctr.json": json.dumps(dict(ROWS), indent=1).replace('"1.50"', "1.50"),
    "pairs.json": json.dumps(ROWS),
    "mmocr.json": json.dumps(
        {"data_list": as_json(lambda name, text: {"img_path": name, "instances": [{"text": text}]})}
    ),
    "metadata.jsonl": "\n".join(
        as_json(lambda name, text: json.dumps({"id": 1, "file_name": name, "text": text}))
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("lists"), dict.fromkeys(dict(ROWS)) | LISTS)


@pytest.mark.parametrize("name", LISTS)
def test_every_form_gives_the_same_samples(folder, name):
    assert listed(folder / name) == ROWS
    assert not read_dataset(folder / name).skipped


@given(st.lists(st.text("ab ,;\"\\|#'", min_size=1).filter(str.strip), min_size=3, max_size=3))
def test_csv_is_read_as_it_was_written(folder, labels):
    rows = list(zip(dict(ROWS), labels, strict=False))
    write(folder, {"any.csv": spreadsheet([("image", "text"), *rows])})
    assert listed(folder / "any.csv") == rows


@settings(max_examples=300)
@given(st.lists(st.text("a ,;\"\\t\t\n'=-", min_size=1, max_size=7), min_size=1, max_size=3))
def test_our_own_tables_read_back_as_the_same_strings(folder, labels):
    labels = [label for label in labels if all(map(str.strip, label.split("\n")))] or ["-12.50"]
    rows = list(zip(dict(ROWS), labels, strict=False))
    scored = [(*row, "0.5000") for row in rows]
    tables = {
        "two.tsv": map(tsv_row, rows),
        "three.tsv": map(tsv_row, scored),
        "ours.csv": map(csv_row, [PREDICTION_COLUMNS, *scored]),
    }
    for name, table in tables.items():
        assert listed(write(folder, {name: "".join(table)}) / name) == rows


def test_an_unclosed_quote_swallows_nothing_and_takes_linear_time():
    text = 'image,text\na.png,"open\n' + "".join(f"{n},word\n" for n in range(100_000))
    start = time.process_time()
    assert sum(1 for _ in delimited_rows("l.csv", text, ",", is_csv=True)) == 100_001
    assert time.process_time() - start < 5


def test_a_line_break_in_a_cell_stays_in_its_row(folder):
    rows = [(ROWS[0][0], "two\nlines"), ROWS[1]]
    assert listed(write(folder, {"break.csv": spreadsheet(rows)}) / "break.csv") == rows


def test_iam_in_its_own_layout(tmp_path):
    lines = "# format\na01-000u-00 ok 1 2 3 4 5 6 A|MOVE|.\nb02-001-03 err 1 2 3 4 5 6 #|to be\n"
    images = ["lines/a01/a01-000u/a01-000u-00.png", "lines/b02/b02-001/b02-001-03.png"]
    write(tmp_path, {"ascii/lines.txt": lines} | dict.fromkeys(images))
    assert listed(tmp_path) == [(images[0], "A MOVE ."), (images[1], "# to be")]
    assert len(listed(tmp_path / "ascii/lines.txt")) == 2


def test_mjsynth_numbers_are_not_labels(tmp_path):
    write(tmp_path, {"7/1_Word_55.jpg": None, "a.txt": "./7/1_Word_55.jpg 55\n"})
    write(tmp_path, {"b.txt": "7/1_Word_55.jpg 1234\n"})
    assert listed(tmp_path / "a.txt") == [("7/1_Word_55.jpg", "Word")]
    assert listed(tmp_path / "b.txt") == [("7/1_Word_55.jpg", "1234")]


def test_spaced_symbols_need_a_flag(tmp_path):
    path = write(tmp_path, {"a.png": None, "a.lst": "a.png 1 2 3\n"}) / "a.lst"
    with pytest.raises(CrnnError, match=r"--format pylaia.*--format list"):
        listed(path)
    assert listed(path, format="pylaia") == [("a.png", "123")]
    assert listed(path, format="list") == [("a.png", "1 2 3")]


def test_a_missing_image_is_never_replaced_by_its_namesake(tmp_path):
    images = dict.fromkeys(["train/1.png", "train/2.png", "train/3.png", "val/1.png", "val/2.png"])
    rows = "1.png\tone\n2.png\ttwo\n3.png\tthree\n"
    write(tmp_path, images | {"val.tsv": rows, "labels.tsv": rows})
    assert listed(tmp_path / "val.tsv") == [("val/1.png", "one"), ("val/2.png", "two")]
    assert reasons(read_dataset(tmp_path / "val.tsv")) == [("3.png", "missing image")]
    with pytest.raises(CrnnError, match=r"could be those in .*train or in .*val"):
        listed(tmp_path / "labels.tsv")


def test_damaged_rows_are_reported_with_their_lines(tmp_path):
    rows = "a.pgn\ttypo\n\na.png\tone\nb.png\nc.png\tgone\n"
    write(tmp_path, {"a.png": None, "b.png": None, "l.tsv": rows})
    dataset = read_dataset(tmp_path / "l.tsv")
    assert [sample.origin for sample in dataset] == [f"{tmp_path / 'l.tsv'}:3"]
    assert [row.id for row in dataset.skipped] == ["a.pgn", "b.png", "c.png"]
    assert "l.tsv:5" in dataset.skipped[-1].detail


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "l.tsv",
            "x.png\tone\ny.png\ttwo\n",
            r"missing image: 2\n.*x\.png: .*l\.tsv:1 names an image",
        ),
        ("l.tsv", "a.png\tone\twriter\n", "3 columns.*add a header"),
        ("l.txt", 'a.png\t[{"transcription": "x", "points": []}]\n', "text detection"),
        ("l.txt", "a.png\n", "no rows with an image's name and a label"),
        ("l.jsonl", '{"file": "a.png", "text": "x"}\n{"file"\n', r"l\.jsonl:2 is not valid JSON"),
        ("l.csv", "a.png,é".encode("cp1252"), r"l\.csv:1 is not utf-8.*--encoding"),
    ],
)
def test_refusals_give_the_cause(tmp_path, name, content, cause):
    write(tmp_path, {"a.png": None, name: content})
    with pytest.raises(CrnnError, match=cause):
        listed(tmp_path / name)
