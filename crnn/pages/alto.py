"""ALTO: read in any version, written in 4.2, and filled in with text."""

import itertools
import re
from collections.abc import Iterable, Iterator

from lxml import etree

from crnn.pages import markup
from crnn.pages.layout import Layout, Points, TextLine, box_around, corners, pixel_box
from crnn.pages.markup import Element, Markup, add, numbers, own_id, spelled

NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
SCHEMA = "http://www.loc.gov/standards/alto/v4/alto-4-2.xsd"

_UNITS_PER_INCH = {"mm10": 254.0, "inch1200": 1200.0}
_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
_BOX = ("HPOS", "VPOS", "WIDTH", "HEIGHT")


def read(page: Element) -> Markup:
    root = page.getroottree().getroot()
    unit = root.findtext(".//{*}MeasurementUnit", "").strip()
    references = root.iterfind(".//{*}ElementRef")
    order = [name for each in references for name in each.get("REF", "").split()]
    regions = markup.ordered_regions(page, order or _chained_blocks(page), _line)
    size = markup.stated_size(page, "WIDTH", "HEIGHT")
    return Markup(image_name(page), size, _UNITS_PER_INCH.get(unit), regions)


def image_name(page: Element) -> str:
    return page.getroottree().findtext(".//{*}sourceImageInformation/{*}fileName") or ""


def _chained_blocks(page: Element) -> Iterator[str]:
    """A block may name the one that follows it."""
    following = {own_id(each): each.get("IDNEXT") for each in page.iter("{*}TextBlock")}
    later = set(following.values()) - {None}
    heads = [name for name in following if name not in later] if later else []
    for head in heads:
        name: str | None = head
        while name is not None and name in following:
            yield name
            name = following.pop(name)


def _line(line_id: str, element: Element) -> TextLine:
    outline = markup.polygon(numbers(element.find("{*}Shape/{*}Polygon"), "POINTS"))
    if not outline and len(box := numbers(element, *_BOX)) == 4:
        outline = corners((box[0], box[1], box[0] + box[2], box[1] + box[3]))
    # Before 4.2 the baseline was one number, which tools measure from different places.
    baseline = markup.points(numbers(element, "BASELINE"))
    angle = markup.inherited_angle(element, "ROTATION")
    baseline = markup.upright_baseline(baseline, outline, angle)
    return TextLine(line_id, outline, baseline, text=_text(element) or None)


def _text(line: Element) -> str:
    """Where a line marks its spaces, strings with none between them are joined."""
    parts = list(line.iterchildren("{*}String", "{*}SP"))
    runs = [
        [content for part in run if (content := part.get("CONTENT", "")).strip()]
        for is_space, run in itertools.groupby(parts, lambda part: part.tag.endswith("SP"))
        if not is_space
    ]
    words = map("".join, runs) if len(runs) > 1 else itertools.chain(*runs)
    hyphens = [hyphen.get("CONTENT", "") for hyphen in line.iterchildren("{*}HYP")]
    # A soft hyphen at the end of a line is one that was printed.
    return re.sub("-?\xad$", "-", " ".join(filter(None, words)) + "".join(hyphens))


def write(layout: Layout, image: str) -> bytes:
    root = etree.Element(f"{{{NAMESPACE}}}alto", nsmap={None: NAMESPACE})  # type: ignore[dict-item]
    root.set(_SCHEMA_LOCATION, f"{NAMESPACE} {SCHEMA}")
    ids, size = markup.Ids(layout), layout.size
    description = add(root, "Description")
    add(description, "MeasurementUnit").text = "pixel"
    add(add(description, "sourceImageInformation"), "fileName").text = markup.xml_text(image)
    software = add(add(description, "Processing", ID=ids.new("reading")), "processingSoftware")
    add(software, "softwareName").text = markup.CREATOR
    extent = {"WIDTH": size[0], "HEIGHT": size[1]}
    page = add(add(root, "Layout"), "Page", ID=ids.new("page"), PHYSICAL_IMG_NR=1, **extent)
    space = add(page, "PrintSpace", HPOS=0, VPOS=0, **extent)

    def box(outline: Points) -> dict[str, str]:
        return _box_attributes(corners(pixel_box(outline, size)))

    for name, lines in markup.placed_regions(layout):
        around = tuple(point for line in lines for point in line.outline)
        block = add(space, "TextBlock", ID=ids.new(name), **box(around))
        if layout.turn:
            block.set("ROTATION", str(layout.turn))
        for line in lines:
            element = add(block, "TextLine", ID=ids.of_line[line.id], **box(line.outline))
            if line.baseline:
                element.set("BASELINE", spelled(line.baseline, size, " "))
            add(add(element, "Shape"), "Polygon", POINTS=spelled(line.outline, size, " "))
            _add_strings(element, line, [box(word.outline) for word in line.words])
    return markup.serialized(root, indent=True)


def fill(page: Element, lines: Iterable[tuple[Element, TextLine]]) -> None:
    """The lines are in the file's units. A reference to an old word moves to its line."""
    heirs: dict[str, str] = {}
    for element, line in lines:
        heir = next(filter(None, map(own_id, (element, *element.iterancestors()))), "")
        heirs |= {own_id(old): heir for old in element.iter("{*}String", "{*}SP", "{*}Glyph")}
        etree.strip_elements(element, "{*}String", "{*}SP", "{*}HYP")
        etree.strip_attributes(element, "CS")  # It says that someone has checked the text.
        _add_strings(element, line, [_box_attributes(word.outline) for word in line.words])
    for reference in page.getroottree().iterfind(".//*[@REF]"):
        names = (heirs.get(name, name) for name in reference.get("REF", "").split())
        reference.set("REF", " ".join(dict.fromkeys(names)))


def _add_strings(element: Element, line: TextLine, boxes: list[dict[str, str]]) -> None:
    for index, (word, box) in enumerate(zip(line.words, boxes, strict=True)):
        if index:
            add(element, "SP")
        add(element, "String", CONTENT=word.text, **box, WC=f"{word.confidence:.4f}")
    if not line.words:
        add(element, "String", CONTENT=line.text or "")  # A line must have one.


def _box_attributes(outline: Points) -> dict[str, str]:
    left, top, right, bottom = (max(round(edge), 0) for edge in box_around(outline))
    return dict(zip(_BOX, map(str, (left, top, right - left, bottom - top)), strict=True))
