"""Reading through PAGE XML and ALTO, filling them in, and writing new ones."""

import io
import json
import math
import os
import random
import re
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image

from crnn.data.dataset import read_dataset
from crnn.pages import alto, page_xml
from crnn.pages.layout import Layout, Region, TextLine, Word, corners
from tests.painted_pages import BACKDROP, box, painted_page, write_pdf

LINES = ["The ferry", "leaves at", "", "<7> & so"]
TEXTS = list(filter(None, LINES))
BOXES = [box(row, 0, len(text)) for row, text in enumerate(LINES) if text]
SIZE = 640, 400
METADATA = "<Metadata><Creator/>{0}Created>{1}</Created>{0}LastChange>{1}</LastChange></Metadata>"


def points(pairs):
    return " ".join(f"{round(x)},{round(y)}" for x, y in pairs)


def page(regions, size=SIZE, image="p.png", version="2019-07-15"):
    return (
        f'<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/{version}">'
        + METADATA.format("<", "2020-01-01T00:00:00")
        + f'<Page imageFilename="{image}" imageWidth="{size[0]}" imageHeight="{size[1]}">'
        + f"{regions}</Page></PcGts>"
    )


def region(lines=(0, 1, 2), name="r", attributes="", move=lambda point: point, baselines=True):
    def line(number):
        left, _, right, bottom = BOXES[number]
        baseline = points(map(move, [(left, bottom - 4), (right, bottom - 4)]))
        outline = points(map(move, corners(BOXES[number])))
        return (
            f'<TextLine id="l{number}"><Coords points="{outline}"/>'
            + f'<Baseline points="{baseline}"/>' * baselines
            + "<TextEquiv><Unicode>old</Unicode></TextEquiv></TextLine>"
        )

    inside = '<Coords points="0,0 9,0 9,9"/>' + "".join(map(line, lines))
    return f'<TextRegion id="{name}" {attributes}>{inside}</TextRegion>'


def alto_line(number, strings='<String CONTENT="old"/>', scale=1.0):
    left, top, right, bottom = (edge * scale for edge in BOXES[number])
    place = f'HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"'
    return f'<TextLine ID="l{number}" {place}>{strings}</TextLine>'


def alto_file(blocks, unit="pixel", size="", order=""):
    return (
        f'<alto xmlns="{alto.NAMESPACE}"><Description><MeasurementUnit>{unit}</MeasurementUnit>'
        "<sourceImageInformation><fileName>p.png</fileName></sourceImageInformation></Description>"
        f'{order}<Layout><Page ID="p" PHYSICAL_IMG_NR="1" {size}><PrintSpace>{blocks}</PrintSpace>'
        "</Page></Layout></alto>"
    )


@pytest.fixture
def read(run_predict):
    """The texts that `predict` reads through this XML, or else its message."""
    painted_page(LINES).save("p.png", dpi=(127, 127))

    def run(xml, *options):
        Path("p.xml").write_text(xml, encoding="utf-8")
        status, out, err = run_predict("p.xml", *options)
        return err if status else [row.split("\t")[1] for row in out.splitlines()]

    return run


@pytest.mark.parametrize("baselines", [True, False])
@pytest.mark.parametrize("orientation", [3, 6, 8])
@pytest.mark.parametrize("frame", ["stored", "shown"])
def test_xml_may_be_about_the_stored_or_the_shown_image(read, frame, orientation, baselines):
    exif = Image.Exif()
    exif[0x0112] = orientation
    turn = {3: 180, 6: 90, 8: 270}[orientation] if frame == "shown" else 0
    painted_page(LINES).rotate(turn, expand=True).save("p.png", exif=exif)
    assert read(page(region(baselines=baselines))) == TEXTS


def test_a_page_size_that_is_swapped_is_mended_and_another_is_named(read):
    wide = painted_page(LINES, (640, 160 + 10))
    wide.save("p.png")
    assert read(page(region(), wide.size[::-1])) == TEXTS
    assert "p.xml: its page of 640 x 900" in read(page(region(), (640, 900)), "-o", "out.xml")
    assert not Path("out.xml").exists()


def test_units_without_a_page_size_need_the_resolution(read):
    lines = "".join(alto_line(number, scale=2) for number in range(3))
    xml = alto_file(f'<TextBlock ID="b">{lines}</TextBlock>', "mm10")
    assert read(xml) == TEXTS
    painted_page(LINES).save("p.png")
    assert "its units are not pixels" in read(xml)


@pytest.mark.parametrize("told_by", ["baseline", "orientation"])
@pytest.mark.parametrize("angle", [5, 90, 180, -90])
def test_turned_lines_are_read_upright(read, angle, told_by):
    upright = painted_page(LINES, (300, 180)).resize((1800, 1080), Image.NEAREST)
    turned = upright.rotate(angle, Image.BILINEAR, expand=True, fillcolor=BACKDROP)
    turned.save("p.png", compress_level=1)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))

    def move(point):
        x, y = 6 * point[0] - 900, 6 * point[1] - 540
        return turned.width / 2 + x * cos + y * sin, turned.height / 2 - x * sin + y * cos

    has_baselines = told_by == "baseline"
    stated = "" if has_baselines else f'orientation="{angle}"'
    assert read(page(region((0, 1, 2), "r", stated, move, has_baselines), turned.size)) == TEXTS


def test_a_baseline_drawn_from_the_right_does_not_turn_its_line(read):
    left, _, right, bottom = BOXES[0]
    ends = [(left, bottom - 4), (right, bottom - 4)]
    assert read(page(region()).replace(points(ends), points(ends[::-1]))) == TEXTS


def test_the_stated_reading_order_is_followed(read):
    references = (
        '<RegionRefIndexed index="10" regionRef="b"/><RegionRefIndexed index="9" regionRef="a"/>'
    )
    order = f'<ReadingOrder><OrderedGroup id="g">{references}</OrderedGroup></ReadingOrder>'
    assert (
        read(page(order + region([2], "unlisted") + region([1], "b") + region([0], "a"))) == TEXTS
    )
    places = [f'custom="readingOrder {{index:{index};}}"' for index in range(3)]
    indexed = region([2], "b", places[1]) + region([1, 0], "a", places[0])
    for number in (0, 1):
        indexed = indexed.replace(f'id="l{number}"', f'id="l{number}" {places[number]}')
    assert read(page(indexed)) == TEXTS
    blocks = f'<TextBlock ID="b">{alto_line(2)}</TextBlock><TextBlock ID="a" IDNEXT="b">'
    blocks += f"{alto_line(0)}{alto_line(1)}</TextBlock>"
    assert read(alto_file(blocks)) == TEXTS
    order = '<ReadingOrder><OrderedGroup><ElementRef REF="l2 l1"/></OrderedGroup></ReadingOrder>'
    assert read(alto_file(blocks, order=order)) == TEXTS[::-1]


@pytest.mark.parametrize(
    ("parts", "label"),
    [
        ("seven|,|SP|(|weather|)", "seven, (weather)"),
        ("no|marked|spaces", "no marked spaces"),
        ("the|SP|har|HYP", "the har-"),
    ],
)
def test_spaces_and_hyphens_of_alto(read, parts, label):
    marks = {"SP": "<SP/>", "HYP": '<HYP CONTENT="&#173;"/>'}
    strings = "".join(marks.get(at, f'<String CONTENT="{at}"/>') for at in parts.split("|"))
    read(alto_file(f"<TextBlock>{alto_line(0, strings)}</TextBlock>"))
    assert [sample.text for sample in read_dataset("p.xml")] == [label]


def test_a_line_has_one_unique_id_and_predictions_are_corrections(run_predict):
    os.makedirs("in/page")
    painted_page(LINES).save("in/p.png")
    Path("in/page/p.xml").write_text(page(region().replace('"l2"', '"l0"')))
    assert run_predict("in", "-o", "out.tsv")[0] == 0
    names = [row.split("\t")[0] for row in Path("out.tsv").read_text().splitlines()]
    dataset = read_dataset("in", corrections="out.tsv")
    assert [sample.id for sample in dataset] == ["p.png#l0", "p.png#l1", "p.png#l0_2"]
    assert names == [os.path.join("in", sample.id) for sample in dataset]
    assert [sample.text for sample in dataset] == TEXTS


def test_layout_page_and_xml_without_lines_find_the_lines(read):
    assert read(page(region([1]))) == TEXTS[1:2]
    assert read(page(region([1])), "--layout", "page") == read(page("")) == TEXTS
    assert "no lines in PAGE XML or ALTO to fill in" in read(page(""), "-o", "out.xml")


def test_a_line_that_nothing_fits_keeps_its_old_text(read):
    assert "p.png#l0: no reading fits" in read(
        page(region()), "--pattern", "x{99}", "-o", "out.xml"
    )
    assert [each.text for each in etree.parse("out.xml").iter("{*}Unicode")] == ["old"] * 3


def test_a_control_character_costs_only_its_own_line(read, run_predict, tmp_path, monkeypatch):
    from tests import painted

    monkeypatch.setattr(painted, "SYMBOLS", painted.SYMBOLS.replace("y", "\x01"))
    model = painted.write_painted_model(tmp_path / "control.safetensors")
    Path("q.xml").write_text(page(region([1])))
    assert "p.png#l0: XML cannot hold" in read(
        page(region()), "q.xml", "--model", model, "-o", "out"
    )
    assert [each.text for each in etree.parse("out/p.xml").iter("{*}Unicode")] == [
        "old",
        *TEXTS[1:],
    ]
    assert Path("out/q.xml").exists()
    assert run_predict("p.png", "--model", model, "-o", "new.xml")[0] == 0
    assert read_dataset("new.xml")[0].text == "The ferr\ufffd"


@pytest.mark.parametrize("form", ["jsonl", "xml", "alto", "hocr", "pdf"])
def test_wild_coordinates_never_end_in_a_traceback(read, run_predict, form):
    rng = random.Random(form)
    block = f'<TextBlock ID="b">{alto_line(0)}{alto_line(1)}</TextBlock>'
    for xml in (page(region()), page(region(baselines=False)), alto_file(block)) * 3:
        parts = re.split(r'(?<=[" ,])(\d+)', xml)
        for index in rng.sample(range(1, len(parts), 2), 3):
            parts[index] = rng.choice(["0", "-5", "", "99999", "1e-300", "-1e308", "nan"])
        Path("p.xml").write_text("".join(parts))
        output = "out.jsonl" if form == "jsonl" else "out"
        status, _, err = run_predict("p.xml", "--format", form, "-o", output, "--draw", "drawn")
        assert status == 0 or (status, err[:9]) == (1, "error: p.")


OLD_PAGE = page(
    '<TextRegion id="r"><Coords><Point x="0" y="0"/><Point x="9" y="9"/></Coords>'
    '<TextLine id="l0"><Coords>'
    + "".join(f'<Point x="{x}" y="{y}"/>' for x, y in corners(BOXES[0]))
    + "</Coords></TextLine></TextRegion>",
    version="2010-03-19",
).replace('id="r"', 'id="r" type="paragraph"')
TAGGED_PAGE = page(
    '<Relations><Relation id="x" type="link"><SourceRegionRef regionRef="w"/>'
    '<TargetRegionRef regionRef="r"/></Relation></Relations>'
    + region()
    .replace('id="l0"', 'id="l0" custom="structure {type:heading;} person {offset:0; length:3;}"')
    .replace("<TextEquiv>", '<Word id="w"><Coords points="0,0 9,0 9,9"/></Word><TextEquiv>', 1)
)
REFERRING_ALTO = alto_file(
    '<TextBlock ID="b">{}</TextBlock>'.format(
        alto_line(0, '<String ID="s1" CONTENT="a"/><String ID="s2" CONTENT="b"/>')
    ),
    order='<ReadingOrder><OrderedGroup ID="g"><ElementRef ID="e" REF="s1 s2"/></OrderedGroup>'
    "</ReadingOrder>",
)


def test_nothing_stale_is_left_in_a_filled_file(read):
    read(OLD_PAGE, "-o", "old.xml")
    equivalent = etree.parse("old.xml").find(".//{*}TextEquiv")
    assert [(etree.QName(each).localname, each.text) for each in equivalent] == [
        ("PlainText", TEXTS[0]),
        ("Unicode", TEXTS[0]),
    ]
    read(TAGGED_PAGE, "-o", "tagged.xml")
    tree = etree.parse("tagged.xml")
    assert tree.find(".//{*}TextLine").get("custom") == "structure {type:heading;}"
    assert not list(tree.iter("{*}Word", "{*}Relations"))
    read(REFERRING_ALTO, "-o", "referring.xml")
    assert etree.parse("referring.xml").find(".//{*}ElementRef").get("REF") == "l0"


@pytest.mark.parametrize("form", ["page", "alto"])
def test_new_xml_has_words_and_reads_back(run_predict, form):
    painted_page(LINES).save("p.png")
    assert run_predict("p.png", "--format", form, "-o", "out/deep")[0] == 0
    assert [sample.text for sample in read_dataset("out/deep/p.xml")] == TEXTS
    rows = run_predict("out", "--format", "jsonl")[1].splitlines()
    assert [tuple(json.loads(row)["box"]) for row in rows] == BOXES
    word = list(etree.parse("out/deep/p.xml").iter("{*}Word", "{*}String"))[1]
    left, top, right, bottom = box(0, 4, 9)
    if form == "page":
        assert word[0].get("points") == points(corners((left, top, right, bottom)))
    else:
        place = [int(word.get(name)) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]
        assert place == [left, top, right - left, bottom - top]
    assert 0.5 < float(word.get("WC") or word[1].get("conf")) <= 1


def test_xml_of_a_tiffs_page_is_never_laid_over_another_page(run_predict):
    painted_page(["a", "b"]).save("a.tif", save_all=True, append_images=[painted_page(LINES)])
    assert run_predict("a.tif", "--format", "page", "-o", "out")[0] == 0
    assert "a-0002.png, is missing" in run_predict("out/a-0002.xml")[2]
    painted_page(LINES).save("out/a-0002.png")
    assert [sample.text for sample in read_dataset("out/a-0002.xml")] == TEXTS


def test_hocr_has_every_page_with_its_words(run_predict):
    write_pdf("a.pdf", [painted_page([]), painted_page(LINES)])
    assert run_predict("a.pdf", "-o", "a.html")[0] == 0
    for parser in (etree.XMLParser(), etree.HTMLParser()):
        blank, full = etree.parse("a.html", parser).xpath("//*[@class='ocr_page']")
        assert not len(blank)
        assert full.get("title") == 'image "a.pdf"; bbox 0 0 640 400; ppageno 1'
        assert len(full.xpath(".//*[@class='ocr_par']")) == 2
        lines = full.xpath(".//*[@class='ocr_line']")
        assert [" ".join("".join(line.itertext()).split()) for line in lines] == TEXTS
        assert lines[0].get("title") == "bbox {} {} {} {}; baseline 0.000 -4".format(*BOXES[0])
        assert (
            lines[0][1].get("title").startswith("bbox {} {} {} {}; x_wconf ".format(*box(0, 4, 9)))
        )


XLINK = """<schema xmlns="http://www.w3.org/2001/XMLSchema"
targetNamespace="http://www.w3.org/1999/xlink"><attributeGroup name="simpleLink"/></schema>"""


def validate(content, schema_path):
    class LocalXlink(etree.Resolver):
        def resolve(self, url, public_id, context):
            return self.resolve_string(XLINK, context) if url.endswith("xlink.xsd") else None

    parser = etree.XMLParser()
    parser.resolvers.add(LocalXlink())
    etree.XMLSchema(etree.parse(schema_path, parser)).assertValid(etree.parse(io.BytesIO(content)))


def test_what_is_written_is_valid_by_the_schemas(read, shared_data):
    schemas = shared_data / "schemas"
    given = {
        OLD_PAGE: "page-2010-03-19",
        TAGGED_PAGE: "page-2019-07-15",
        REFERRING_ALTO: "alto-4-4",
    }
    for xml, schema in given.items():
        read(xml, "-o", f"{schema}.xml")
        validate(Path(f"{schema}.xml").read_bytes(), schemas / f"{schema}.xsd")
    outline = corners((-5, 2.5, 700, 20))
    lines = (
        TextLine("1 a", outline, outline[:2], None, "a\x00", 0.5, (Word("a\x00", outline, 0.5),)),
        TextLine("page", outline, text="", confidence=0.0),
        TextLine("unplaced", ()),
    )
    awkward = Layout(SIZE, (Region("page", lines[:1]), Region("", lines[1:])), "rtl", 270)
    for layout in (awkward, Layout(SIZE)):
        validate(page_xml.write(layout, "a.png"), schemas / "page-2019-07-15.xsd")
        for version in ("4-2", "4-4"):
            validate(alto.write(layout, "a.png"), schemas / f"alto-{version}.xsd")
