"""PAGE XML: read in any version, written in that of 2019, and filled in with text."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from lxml import etree

from crnn.pages import markup
from crnn.pages.layout import Layout, Points, TextLine, box_around, corners
from crnn.pages.markup import Element, Markup, add, numbers, own_id, spelled

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"

_BEFORE_TEXT = ("{*}AlternativeImage", "{*}Coords", "{*}Baseline")
_OLD_VERSIONS = ("/2009-", "/2010-")
"""These need a `PlainText`, and have no confidences."""
# Transkribus keeps a line's position, and tags on ranges of its text, in the attribute `custom`.
_CUSTOM_INDEX = re.compile(r"readingOrder\s*\{\s*index:\s*(\d{1,9})")
_CUSTOM_RANGE = re.compile(r"[^\s{}]+\s*\{[^{}]*\boffset:[^{}]*\}\s*")


def read(page: Element) -> Markup:
    references = [name for group in page.findall("{*}ReadingOrder") for name in _references(group)]
    order = references or _indexed_regions(page)
    size = markup.stated_size(page, "imageWidth", "imageHeight")
    regions = markup.ordered_regions(page, order, _line, _index)
    return Markup(image_name(page), size, None, regions)


def image_name(page: Element) -> str:
    return page.get("imageFilename", "")


def _references(group: Element) -> Iterator[str]:
    if name := group.get("regionRef"):
        yield name
    for member in sorted(group.iterchildren("*"), key=lambda each: numbers(each, "index")):
        yield from _references(member)


def _indexed_regions(page: Element) -> list[str]:
    regions = page.findall("{*}TextRegion")
    if any(_index(region) is None for region in regions):
        return []
    return [own_id(region) for region in sorted(regions, key=lambda each: _index(each) or 0)]


def _index(element: Element) -> float | None:
    custom = _CUSTOM_INDEX.search(element.get("custom", ""))
    return next(iter(numbers(element, "index")), float(custom[1]) if custom else None)


def _line(line_id: str, element: Element) -> TextLine:
    outline = markup.polygon(_coordinates(element.find("{*}Coords")))
    baseline = markup.points(_coordinates(element.find("{*}Baseline")))
    angle = markup.inherited_angle(element, "orientation")
    baseline = markup.upright_baseline(baseline, outline, angle)
    return TextLine(line_id, outline, baseline, text=_text(element) or None)


def _coordinates(element: Element | None) -> list[float]:
    points = [] if element is None else element.findall("{*}Point")  # The form before 2013.
    return [n for point in points for n in numbers(point, "x", "y")] or numbers(element, "points")


def _text(element: Element) -> str:
    """The reading with the lowest index is the main one. Some tools transcribe only the words."""
    readings = sorted(element.findall("{*}TextEquiv"), key=lambda each: numbers(each, "index"))
    text = readings[0].findtext("{*}Unicode", "") if readings else ""
    if text.strip():
        return text.strip() if "\n" in text else text  # The XML may have been indented.
    return " ".join(filter(None, map(_text, element.findall("{*}Word"))))


def write(layout: Layout, image: str) -> bytes:
    root = etree.Element(f"{{{NAMESPACE}}}PcGts", nsmap={None: NAMESPACE})  # type: ignore[dict-item]
    metadata, now = add(root, "Metadata"), datetime.now(UTC).isoformat(timespec="seconds")
    for name, text in (("Creator", markup.CREATOR), ("Created", now), ("LastChange", now)):
        add(metadata, name).text = text
    width, height = layout.size
    page = add(root, "Page", imageFilename=image, imageWidth=width, imageHeight=height)
    if layout.turn:
        page.set("orientation", str(layout.turn - 360 * (layout.turn > 180)))
    if layout.direction == "rtl":
        page.set("readingDirection", "right-to-left")
    ids = markup.Ids(layout)

    def placed(parent: Element, name: str, element_id: str, outline: Points) -> Element:
        element = add(parent, name, id=element_id)
        add(element, "Coords", points=spelled(outline, layout.size))
        return element

    regions = {ids.new(name): lines for name, lines in markup.placed_regions(layout)}
    if regions:
        order = add(add(page, "ReadingOrder"), "OrderedGroup", id=ids.new("order"))
        for index, name in enumerate(regions):
            add(order, "RegionRefIndexed", index=index, regionRef=name)
    for name, lines in regions.items():
        box = box_around(point for line in lines for point in line.outline)
        region = placed(page, "TextRegion", name, corners(box))
        for line in lines:
            element = placed(region, "TextLine", ids.of_line[line.id], line.outline)
            if line.baseline:
                add(element, "Baseline", points=spelled(line.baseline, layout.size))
            for number, word in enumerate(line.words, start=1):
                word_id = ids.new(f"{line.id}_w{number}")
                _add_text(
                    placed(element, "Word", word_id, word.outline), word.text, word.confidence
                )
            if line.text is not None:
                _add_text(element, line.text, line.confidence)
        _add_text(region, "\n".join(line.text or "" for line in lines))
    return markup.serialized(root, indent=True)


def fill(page: Element, lines: Iterable[tuple[Element, TextLine]]) -> None:
    """Old words go, and whatever points into the old text, since they would contradict the new."""
    gone: set[str] = set()
    changed: set[Element] = set()
    for element, line in lines:
        gone.update(map(own_id, element.iter("{*}Word", "{*}Glyph")))
        etree.strip_elements(element, "{*}Word", "{*}TextEquiv")
        earlier = [element.index(child) + 1 for child in element.iterchildren(*_BEFORE_TEXT)]
        element.insert(
            max(earlier, default=0), _add_text(element, line.text or "", line.confidence)
        )
        _drop_ranges(element)
        changed.update(element.iterancestors("{*}TextRegion"))
    for region in changed:
        _refresh(region)
    for relations in page.findall("{*}Relations"):
        for relation in relations.findall("{*}Relation"):
            if any(end.get("regionRef") in gone for end in relation.iterchildren("*")):
                relations.remove(relation)
        if not relations.findall("*"):
            page.remove(relations)


def _refresh(region: Element) -> None:
    """A region may repeat the text of its lines."""
    _drop_ranges(region)
    if old := region.findall("{*}TextEquiv"):
        text = "\n".join(map(_text, region.iter("{*}TextLine")))
        region.replace(old[0], _add_text(region, text))
        for stale in old[1:]:
            region.remove(stale)


def _drop_ranges(element: Element) -> None:
    if custom := element.get("custom"):
        element.set("custom", _CUSTOM_RANGE.sub("", custom).strip())


def _add_text(parent: Element, text: str, confidence: float | None = None) -> Element:
    equivalent = add(parent, "TextEquiv")
    if any(version in parent.tag for version in _OLD_VERSIONS):
        add(equivalent, "PlainText").text = markup.xml_text(text)
    elif confidence is not None:
        equivalent.set("conf", f"{confidence:.4f}")
    add(equivalent, "Unicode").text = markup.xml_text(text)
    return equivalent
