"""The outputs that are one file for each input."""

from pathlib import Path

import pytest
from lxml import etree
from PIL import Image

from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from tests.painted import paint, write_lines

PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="scan.png" imageWidth="200" imageHeight="60"><TextRegion id="r">
<TextLine id="one"><Coords points="10,10 82,10 82,18 10,18"/><Baseline points="10,18 82,18"/>
  <Word id="w"><Coords points="10,10 20,18"/><TextEquiv><Unicode>old</Unicode></TextEquiv></Word>
  <TextEquiv><Unicode>old</Unicode></TextEquiv><TextStyle bold="true"/></TextLine>
<TextLine id="two"><Coords points="10,30 82,30 82,38 10,38"/></TextLine>
<TextEquiv><Unicode>old</Unicode></TextEquiv></TextRegion></Page></PcGts>"""

ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Description>
<sourceImageInformation><fileName>scan.png</fileName></sourceImageInformation></Description>
<Layout><Page WIDTH="400" HEIGHT="120"><PrintSpace><TextBlock ID="r">
<TextLine ID="one" HPOS="20" VPOS="20" WIDTH="144" HEIGHT="16">
  <String CONTENT="old"/><HYP CONTENT="-"/></TextLine>
<TextLine ID="two" HPOS="20" VPOS="60" WIDTH="144" HEIGHT="16"><String CONTENT="old"/></TextLine>
</TextBlock></PrintSpace></Page></Layout></alto>"""


@pytest.fixture
def predict(painted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: main(["predict", "--model", painted, *arguments])


def texts(folder):
    files = Path(folder).rglob("*.txt")
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def write_page(xml):
    Path("in").mkdir()
    scan = Image.new("L", (200, 60), 255)
    scan.paste(paint("<a> &b"), (10, 10))
    scan.save("in/scan.png")
    Path("in/scan.xml").write_text(xml)


def names(element):
    return [etree.QName(child).localname for child in element]


def test_text_beside_the_images_neither_replaces_nor_becomes_a_label(predict, tmp_path):
    write_lines(tmp_path, {"a.png": ("A", "label"), "b.png": "B", "c.bmp": "C", "c.png": "D"})
    Path("b.txt").write_text("plain label")
    before = texts(".")
    assert predict(".", "--format", "txt") == predict(".", "--format", "txt") == 0
    written = {"a": "A\n", "b": "B\n", "c": "C\n", "c.png": "D\n"}
    assert texts(".") == before | {f"{stem}.pred.txt": text for stem, text in written.items()}
    assert [sample.text for sample in read_dataset(".")] == ["label", "plain label"]


def test_a_mirror_folder_keeps_the_tree_and_what_is_already_there(predict, tmp_path, capsys):
    write_lines(tmp_path, {"x/a.png": "1", "y/a.png": "2", "y/z/a.png": "3"})
    assert predict("x", "y", "--format", "txt", "-o", "out") == 0
    assert texts("out") == {"x/a.txt": "1\n", "y/a.txt": "2\n", "y/z/a.txt": "3\n"}
    Path("out/y/a.txt").write_text("corrected")
    assert predict("x", "y", "-o", "out") == 1
    assert texts("out")["y/a.txt"] == "corrected"
    assert capsys.readouterr().err.count("--force") == 1


@pytest.mark.parametrize("xml", [PAGE, ALTO], ids=["page", "alto"])
def test_a_folder_of_pages_is_read_through_its_xml(predict, capsys, xml):
    write_page(xml)
    Path("in/mets.xml").write_text("<mets/>")
    assert predict("in") == 0
    rows = [row.split("\t")[:2] for row in capsys.readouterr().out.splitlines()]
    assert rows == [[f"{Path('in/scan.png')}#one", "<a> &b"], [f"{Path('in/scan.png')}#two", ""]]


def test_page_xml_is_filled_in_schema_order(predict):
    write_page(PAGE)
    assert predict("in", "-o", "out") == 0
    tree = etree.parse("out/scan.xml")
    assert [names(line) for line in tree.iter("{*}TextLine")] == [
        ["Coords", "Baseline", "TextEquiv", "TextStyle"],
        ["Coords", "TextEquiv"],
    ]
    assert [each.text for each in tree.iter("{*}Unicode")] == ["<a> &b", None, "<a> &b\n"]
    assert Path("in/scan.xml").read_text() == PAGE


def test_alto_gets_words_in_the_units_of_its_page(predict):
    write_page(ALTO)
    assert predict("in/scan.xml", "-o", "filled.xml") == 0
    tree = etree.parse("filled.xml")
    lines = [names(line) for line in tree.iter("{*}TextLine")]
    assert lines == [["String", "SP", "String"], ["String"]]
    boxes = [[*map(word.get, ("CONTENT", "HPOS", "WIDTH"))] for word in tree.iter("{*}String")]
    assert boxes == [["<a>", "20", "72"], ["&b", "116", "48"], ["", None, None]]


@pytest.mark.parametrize("output", ["in", "in/scan.xml"])
def test_the_source_xml_is_never_replaced(predict, output):
    write_page(PAGE)
    assert predict("in", "-o", output) in (1, 2)
    assert Path("in/scan.xml").read_text() == PAGE


def test_bad_pages_are_named_and_the_rest_are_filled(predict, capsys):
    write_page(PAGE.replace("10,30 82,30 82,38 10,38", ""))
    Path("in/broken.xml").write_text("<PcGts>")
    Path("in/lost.xml").write_text(PAGE.replace("scan.png", "lost.png"))
    assert predict("in", "-o", "out") == 1
    assert [path.name for path in Path("out").iterdir()] == ["scan.xml"]
    errors = capsys.readouterr().err
    assert all(name in errors for name in ("broken.xml", "lost.png", "scan.png#two"))
