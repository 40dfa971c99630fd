import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pikepdf
import pytest
from lxml import etree
from PIL import Image

from crnn.files.kinds import is_prediction, kind_of
from crnn.files.outputs import OutputError, Outputs
from crnn.files.rows import csv_row, tsv_row

XML = b"<?xml version='1.0'?>\n<a>reading</a>\n"


def row(kind, name, text='a, "b"'):
    if kind == "jsonl":
        path, _, line = name.partition("#")
        fields = {"path": path} | ({"line": line} if line else {})
        fields |= {"text": text, "confidence": 0.5, "nbest": []}
        return json.dumps(fields, separators=(",", ":")) + "\n"
    return {"tsv": tsv_row, "csv": csv_row}[kind]([name, text, "0.5000"])


def write_table(path, kind, names, resume=False, then=None):
    with Outputs().table(path, kind, resume=resume) as table:
        for name in names:
            if not table.holds(name.partition("#")[0]):
                table.write(row(kind, name))
        if then:
            raise then


@pytest.mark.parametrize(("kind", "name"), [("page", "a.xml"), ("txt", "a.txt")])
def test_a_prediction_is_replaced_until_someone_corrects_it(tmp_path, kind, name):
    path = tmp_path / name
    Outputs().write(path, kind, XML.replace(b"reading", b"first"))
    Outputs().write(path, kind, XML)
    assert is_prediction(path)
    assert etree.parse(path).getroot().text == "reading"
    path.write_bytes(path.read_bytes().replace(b"reading", b"mended!"))
    assert not is_prediction(path)
    with pytest.raises(OutputError, match="--force"):
        Outputs().write(path, kind, XML)
    Outputs(force=True).write(path, kind, XML)
    assert b"reading" in path.read_bytes()


def test_a_label_that_equals_the_reading_stays_a_label(tmp_path):
    (tmp_path / "a.txt").write_text("same\n")
    Outputs().write(tmp_path / "a.txt", "txt", b"same\n")
    assert not is_prediction(tmp_path / "a.txt")


def test_a_sealed_pdf_is_still_sound(tmp_path):
    pdf = pikepdf.new()
    pdf.add_blank_page()
    with Outputs().open(tmp_path / "a.pdf", "pdf") as file:
        pdf.save(file)
    assert kind_of(tmp_path / "a.pdf") == "pdf"
    with pikepdf.open(tmp_path / "a.pdf", attempt_recovery=False) as again:
        assert len(again.pages) == 1
        assert not again.get_warnings()


def test_only_our_own_picture_is_replaced(tmp_path):
    image = Image.new("L", (9, 9))
    image.save(tmp_path / "scan.png")
    for _ in range(2):
        Outputs().write_png(tmp_path / "sheet.png", "preview", image)
    for name, kind in [("scan.png", "preview"), ("sheet.png", "drawing")]:
        with pytest.raises(OutputError):
            Outputs().write_png(tmp_path / name, kind, image)


def test_an_input_is_kept_under_any_name(tmp_path):
    write_table(tmp_path / "a.tsv", "tsv", ["1.png"])
    (tmp_path / "link.tsv").symlink_to("a.tsv")
    with pytest.raises(OutputError, match="is also an input"):
        Outputs([tmp_path / "a.tsv"]).check(tmp_path / "link.tsv", "tsv")


@pytest.mark.parametrize("name", ["out.json", "out.XLSX", "a.gt.txt", "out.tsv.gz"])
def test_a_suffix_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(OutputError, match=r"end it in \.tsv"):
        Outputs(force=True).check(tmp_path / name, "tsv")


@pytest.mark.parametrize("kind", ["tsv", "page"])
def test_links_modes_and_pipes_stay_what_they_are(tmp_path, kind):
    def write(path):
        if kind == "tsv":
            return write_table(path, kind, ["reading.png"])
        return Outputs().write(path, kind, XML)

    real, link, pipe = tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    link.symlink_to(real)
    write(link)
    real.chmod(0o600)
    write(link)
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        write(pipe)
    assert received.result() == real.read_bytes()
    assert pipe.is_fifo()
    assert len(os.listdir(tmp_path)) == 3


@pytest.mark.parametrize("kind", ["tsv", "csv", "jsonl"])
def test_an_earlier_table_outlasts_an_empty_or_interrupted_job(tmp_path, kind):
    path, whole = tmp_path / f"a.{kind}", tmp_path / f"whole.{kind}"
    write_table(path, kind, ["old.png"])
    earlier = path.read_bytes()
    write_table(path, kind, [])
    with pytest.raises(KeyboardInterrupt):
        write_table(path, kind, ["1.png"], then=KeyboardInterrupt)
    assert path.read_bytes() == earlier
    write_table(path, kind, ["1.png", "2.png"], resume=True)
    write_table(whole, kind, ["1.png", "2.png"])
    assert path.read_bytes() == whole.read_bytes()
    assert len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("kind", ["tsv", "csv", "jsonl"])
def test_a_table_cut_anywhere_resumes_to_the_same_bytes(tmp_path, kind):
    names = ["1.png", "-a\tb.png", "p.xml#l1", "p.xml#l2", "z.png"]
    write_table(tmp_path / "whole", kind, names)
    whole = (tmp_path / "whole").read_bytes()
    for length in range(whole.index(b"\n") + 1, len(whole) + 1, 3):
        path = tmp_path / str(length)
        path.write_bytes(whole[:length])
        write_table(path, kind, names, resume=True)
        assert path.read_bytes() == whole


def test_a_table_that_was_corrected_in_place_is_kept(tmp_path):
    path = tmp_path / "a.tsv"
    write_table(path, "tsv", ["1.png"])
    if not hasattr(os, "listxattr") or not os.listxattr(path):
        pytest.skip("this file system has no extended attributes")
    path.write_text(row("tsv", "1.png", "mended"))
    write_table(path, "tsv", ["1.png", "2.png"], resume=True)
    with pytest.raises(OutputError, match="edited"):
        write_table(path, "tsv", ["1.png"])
    assert "mended" in path.read_text()
