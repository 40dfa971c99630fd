"""hOCR 1.2, as XHTML."""

from collections.abc import Iterable

from lxml import etree

from crnn.pages.layout import Layout, Points, TextLine, pixel_box
from crnn.pages.markup import CREATOR, Element, add, placed_regions, xml_text

_HEAD = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>Recognized text</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<meta name="ocr-system" content="{CREATOR}"/>
<meta name="ocr-capabilities"
 content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf ocrp_dir"/>
</head>
<body>
"""


def hocr(pages: Iterable[tuple[Layout, str, int]]) -> bytes:
    """From each page's layout, the name of its image, and its place in that file, from 0."""
    elements = (_page(f"p{number}", *page) for number, page in enumerate(pages, start=1))
    body = (etree.tostring(element, encoding="UTF-8", pretty_print=True) for element in elements)
    return b"".join([_HEAD.encode(), *body, b"</body>\n</html>\n"])


def _page(prefix: str, layout: Layout, image: str, index: int) -> Element:
    def bbox(outline: Points) -> str:
        return "bbox {} {} {} {}".format(*pixel_box(outline, layout.size))

    def child(parent: Element, tag: str, kind: str, name: str, title: str) -> Element:
        return add(parent, tag, **{"class": kind}, id=f"{prefix}_{name}", title=title)

    name = xml_text(image).replace("\\", "/").replace('"', "%22").replace(";", "%3B")
    title = f'image "{name}"; {bbox(((0, 0), layout.size))}; ppageno {index}'
    page = etree.Element("div", {"class": "ocr_page", "id": prefix, "title": title})
    count = 0
    for number, (_, lines) in enumerate(placed_regions(layout), start=1):
        around = bbox(tuple(point for line in lines for point in line.outline))
        area = child(page, "div", "ocr_carea", f"r{number}", around)
        paragraph = child(area, "p", "ocr_par", f"r{number}_par", around)
        paragraph.set("dir", layout.direction)
        for line in lines:
            count += 1
            title = bbox(line.outline) + _bearing(line, layout)
            element = child(paragraph, "span", "ocr_line", f"l{count}", title)
            for place, word in enumerate(line.words, start=1):
                title = f"{bbox(word.outline)}; x_wconf {round(100 * word.confidence)}"
                span = child(element, "span", "ocrx_word", f"l{count}_w{place}", title)
                span.text = xml_text(word.text)
            element.text = None if line.words else ""  # HTML would take `<span/>` as left open.
    page.text = None if len(page) else ""
    return page


def _bearing(line: TextLine, layout: Layout) -> str:
    """The baseline's slope and offset count from the lower left corner of the line's box."""
    if layout.turn:
        return f"; textangle {layout.turn}"
    if len(line.baseline) < 2:
        return ""
    (x, y), (last_x, last_y) = line.baseline[0], line.baseline[-1]
    if last_x - x <= abs(last_y - y):
        return ""
    left, _, _, bottom = pixel_box(line.outline, layout.size)
    slope = (last_y - y) / (last_x - x)
    return f"; baseline {slope:.3f} {round(y + slope * (left - x) - bottom)}"
