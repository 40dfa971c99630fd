"""Puts transcripts into PAGE XML and ALTO, in the places that their schemas allow."""

from collections.abc import Sequence

from lxml import etree

from crnn.data.pages import Element, Page, PageLine
from crnn.errors import CrnnError
from crnn.images import open_image
from crnn.results import Transcript

_BEFORE_TEXT = ("{*}AlternativeImage", "{*}Coords", "{*}Baseline")
_PAGE_WITHOUT_CONFIDENCE = ("/2009-", "/2010-")


def filled_xml(page: Page, readings: Sequence[Transcript | None]) -> bytes:
    """Changes the page's tree. A line whose reading is None stays as it was."""
    read = [(line, each) for line, each in zip(page.lines, readings, strict=True) if each]
    try:
        if page.kind == "alto":
            image_width = open_image(page.image_path).width
            for line, reading in read:
                _fill_alto(line, reading, image_width)
        else:
            for line, reading in read:
                _fill_page(line.element, reading)
            _refresh_regions(page.tree.getroot())
    except ValueError as error:  # XML has no way to write most control characters.
        raise CrnnError(f"{page.path} cannot be filled in: {error}") from error
    return etree.tostring(page.tree, encoding="UTF-8", xml_declaration=True) + b"\n"


def _fill_page(line: Element, reading: Transcript) -> None:
    """Old words go too, since their text would contradict the line's."""
    etree.strip_elements(line, "{*}Word", "{*}TextEquiv")
    equivalent = _equivalent(line, reading.text)
    if not any(version in line.tag for version in _PAGE_WITHOUT_CONFIDENCE):
        equivalent.set("conf", f"{reading.confidence:.4f}")
    earlier = [line.index(child) + 1 for child in line.iterchildren(*_BEFORE_TEXT)]
    line.insert(max(earlier, default=0), equivalent)


def _refresh_regions(root: Element) -> None:
    """A region may repeat the text of its lines."""
    for region in root.iterfind(".//{*}TextRegion"):
        lines, old = region.findall("{*}TextLine"), region.findall("{*}TextEquiv")
        if lines and old:
            text = "\n".join(line.findtext("{*}TextEquiv/{*}Unicode", "") for line in lines)
            region.replace(old[0], _equivalent(region, text))
            for stale in old[1:]:
                region.remove(stale)


def _equivalent(parent: Element, text: str) -> Element:
    equivalent = _child(parent, "TextEquiv")
    _child(equivalent, "Unicode").text = text
    return equivalent


def _fill_alto(line: PageLine, reading: Transcript, image_width: int) -> None:
    """One String a word, with its box in the page's own units."""
    element, region = line.element, line.image
    etree.strip_elements(element, "{*}String", "{*}SP", "{*}HYP")
    columns, rows = zip(*region.polygon, strict=True)
    left, top = max(min(columns), 0), max(min(rows), 0)
    scale = region.page_size[0] / image_width if region.page_size else 1
    for index, word in enumerate(reading.words):
        if index:
            _child(element, "SP")
        _child(
            element,
            "String",
            CONTENT=word.text,
            HPOS=f"{left + word.start * scale:.0f}",
            VPOS=f"{top:.0f}",
            WIDTH=f"{(word.end - word.start) * scale:.0f}",
            HEIGHT=f"{max(rows) - top:.0f}",
            WC=f"{word.confidence:.4f}",
        )
    if not reading.words:
        _child(element, "String", CONTENT="")  # A line must have one.


def _child(parent: Element, name: str, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
