import numpy as np
import pytest
from PIL import Image

from crnn.data.dataset import read_dataset
from crnn.data.formats.pages import read_page
from crnn.data.page_line import PageLine
from crnn.errors import CrnnError, ImageError
from tests.data.files import listed, reasons, write

PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="C:\\scans\\p.png" imageWidth="100" imageHeight="60"><TextRegion>
<TextLine id="a"><Coords points="{points}"/>
  <Word><TextEquiv><Unicode>word</Unicode></TextEquiv></Word>
  <TextEquiv index="2"><Unicode>guess</Unicode></TextEquiv>
  <TextEquiv index="1"><Unicode>{text}</Unicode></TextEquiv></TextLine>
<TextLine id="b"><Coords points="0,0 9,0 9,9"/></TextLine>
</TextRegion></Page></PcGts>"""
ALTO = """<alto><Description><MeasurementUnit>mm10</MeasurementUnit></Description>
<Layout><Page WIDTH="200" HEIGHT="120"><TextLine ID="a" HPOS="20" VPOS="20" WIDTH="160" HEIGHT="60">
<String CONTENT="two"/><SP/><String CONTENT="wor"/><HYP CONTENT="-"/></TextLine></Page></Layout>
</alto>"""


def page(points="10,10 90,10 90,20 50,20 50,40 10,40", text="a &lt; b"):
    return PAGE.format(points=points, text=text)


@pytest.fixture
def folder(tmp_path):
    pixels = np.full((60, 100), 200, np.uint8)
    pixels[12:16, 20:30] = 0
    pixels[30:36, 60:80] = 50  # The next line reaches into the box, but not into the polygon.
    Image.fromarray(pixels).save(tmp_path / "p.png")
    return tmp_path


def test_page_lines_are_cut_and_masked(folder):
    write(folder, {"page/1.xml": page(), "mets.xml": "<mets/>"})
    assert listed(folder) == [("p.png#a", "a < b")]
    dataset = read_dataset(folder)
    assert reasons(dataset) == [("p.png#b", "missing label")]
    expected = np.full((30, 80), 200)
    expected[2:6, 10:20] = 0
    assert np.array_equal(dataset[0].image.open(), expected)


def test_alto_boxes_are_scaled_to_the_image(folder):
    (sample,) = read_dataset(write(folder, {"p.xml": ALTO, "p.txt": "The whole\npage"}))
    assert sample.text == "two wor-"
    assert np.array_equal(sample.image.open(), Image.open(folder / "p.png").crop((10, 10, 90, 40)))


def test_words_stand_in_for_a_line_without_text(folder):
    lines = read_page(write(folder, {"p.xml": page(text="")}) / "p.xml").layout.lines
    assert [(line.id, line.text) for line in lines] == [("a", "word"), ("b", None)]


@pytest.mark.parametrize("points", ["", "1,x 2,2 3,3", "nan,1 2,2 3,3", "500,500 1e30,500 600,600"])
def test_a_bad_outline_fails_only_its_own_line(folder, points):
    lines = read_page(write(folder, {"p.xml": page(points)}) / "p.xml").layout.lines
    bad, good = (PageLine(str(folder / "p.png"), line) for line in lines)
    with pytest.raises(ImageError, match="line a"):
        bad.open()
    assert good.open().size == (9, 9)


def test_entities_are_never_resolved(folder):
    declaration = f'<!DOCTYPE PcGts [<!ENTITY x SYSTEM "{(folder / "private").as_uri()}">]>'
    write(folder, {"private": "hidden", "p.xml": declaration + page(text="&x;")})
    with pytest.raises(CrnnError, match="entity &x;"):
        read_dataset(folder)


def test_a_damaged_file_among_good_ones_is_reported(folder):
    dataset = read_dataset(write(folder, {"p.xml": ALTO, "q.xml": ALTO[:99]}))
    assert (len(dataset), reasons(dataset)) == (1, [("q.xml", "unreadable label")])
