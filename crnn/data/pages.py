"""PAGE XML and ALTO: a page's image, and the outline and text of each line on it."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lxml import etree

from crnn.data.formats.locate import ImageFinder
from crnn.data.formats.rows import NotLabelsError
from crnn.data.page_region import PageRegion, Point
from crnn.data.sample import NO_IMAGE, NO_LABEL, Sample, Skipped
from crnn.errors import CrnnError

Element = etree._Element
_KINDS: dict[str, Literal["page", "alto"]] = {"PcGts": "page", "alto": "alto"}


@dataclass(frozen=True)
class PageLine:
    element: Element
    """The `TextLine`."""
    id: str
    text: str | None
    """None where the line has not been transcribed."""
    image: PageRegion


@dataclass(frozen=True)
class Page:
    path: Path
    kind: Literal["page", "alto"]
    tree: etree._ElementTree
    image_path: str
    """Where the image is or, if it was not found, where it should be."""
    lines: list[PageLine]


def read_page(path: str | Path, finder: ImageFinder | None = None) -> Page:
    """Raises CrnnError; for XML of another kind, its subclass NotLabelsError."""
    tree = _parse(path)
    root = tree.getroot()
    kind = _KINDS.get(root.tag.rpartition("}")[2])
    if kind is None:
        raise NotLabelsError(f"{path} is neither PAGE XML nor ALTO")
    pages = root.findall(".//{*}Page")
    if len(pages) != 1:
        raise CrnnError(f"{path} describes {len(pages)} pages; export one file for each page")
    if kind == "page":
        name = pages[0].get("imageFilename")
        size = _numbers(pages[0], "imageWidth", "imageHeight")
    else:
        name = root.findtext(".//{*}sourceImageInformation/{*}fileName")
        size = _numbers(pages[0], "WIDTH", "HEIGHT")
    image = _find_image(os.path.abspath(path), (name or "").strip(), finder or ImageFinder())
    page_size = (size[0], size[1]) if len(size) == 2 and min(size) > 0 else None
    outline, text = (_page_outline, _page_text) if kind == "page" else (_alto_outline, _alto_text)
    lines = []
    for number, element in enumerate(root.iterfind(".//{*}TextLine"), start=1):
        line_id = element.get("id") or element.get("ID") or f"line{number}"
        region = PageRegion(image, line_id, outline(element), page_size)
        lines.append(PageLine(element, line_id, text(element) or None, region))
    return Page(Path(path), kind, tree, image, lines)


def page_samples(page: Page) -> Iterator[Sample | Skipped]:
    has_image = os.path.isfile(page.image_path)
    for line in page.lines:
        name, origin = f"{page.image_path}#{line.id}", f"{page.path}:{line.element.sourceline}"
        if not has_image:
            yield Skipped(name, NO_IMAGE, f"{page.path} needs {page.image_path}")
        elif line.text is None:
            yield Skipped(name, NO_LABEL, f"{origin} has no text")
        else:
            yield Sample(name, line.text, line.image, origin)


def _parse(path: str | Path) -> etree._ElementTree:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        tree = etree.fromstring(Path(path).read_bytes(), parser).getroottree()
    except OSError as error:
        raise CrnnError(f"cannot read {path}: {error.strerror or error}") from error
    except etree.XMLSyntaxError as error:
        raise CrnnError(f"{path} is not well-formed XML: {error.msg}") from error
    for entity in tree.iter(etree.Entity):
        raise CrnnError(
            f"{path} uses the entity {entity.text}, and entities are never resolved; "
            "write its text in its place"
        )
    return tree


def _find_image(xml: str, name: str, finder: ImageFinder) -> str:
    """Transkribus and OCR-D keep the XML in a folder below or beside the images."""
    folder = os.path.dirname(xml)
    base = name.replace("\\", "/").rpartition("/")[2]
    names = filter(None, (name, base, os.path.splitext(base)[0], Path(xml).stem))
    folders = (folder, os.path.dirname(folder), os.path.join(folder, os.pardir, "images"))
    found = (finder.find(place, name) for name in names for place in folders)
    return next(filter(None, found), os.path.join(folder, base or f"{Path(xml).stem}.png"))


def _page_outline(line: Element) -> tuple[Point, ...]:
    points = line.findall("{*}Coords/{*}Point")  # Before 2013, each was an element.
    listed = [number for point in points for number in _numbers(point, "x", "y")]
    return _polygon(listed or _numbers(line.find("{*}Coords"), "points"))


def _alto_outline(line: Element) -> tuple[Point, ...]:
    if polygon := _polygon(_numbers(line.find("{*}Shape/{*}Polygon"), "POINTS")):
        return polygon
    match _numbers(line, "HPOS", "VPOS", "WIDTH", "HEIGHT"):
        case [left, top, width, height]:
            return _polygon([left, top, left + width, top + height])
    return ()


def _polygon(numbers: list[float]) -> tuple[Point, ...]:
    """Two points are the corners of a box."""
    if len(numbers) == 4:
        left, top, right, bottom = numbers
        return (left, top), (right, top), (right, bottom), (left, bottom)
    return () if len(numbers) % 2 else tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _numbers(element: Element | None, *attributes: str) -> list[float]:
    """Empty if any is malformed. The line then fails on its own when it is cut."""
    if element is None:
        return []
    words = " ".join(element.get(name, "") for name in attributes).replace(",", " ").split()
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _page_text(element: Element) -> str:
    """The reading with the lowest index is the main one. Some tools transcribe only the words."""
    readings = sorted(element.findall("{*}TextEquiv"), key=lambda each: _numbers(each, "index"))
    text = readings[0].findtext("{*}Unicode", "") if readings else ""
    if text.strip():
        return text.strip() if "\n" in text else text  # The XML may have been indented.
    return " ".join(filter(None, map(_page_text, element.findall("{*}Word"))))


def _alto_text(line: Element) -> str:
    words = [word.get("CONTENT", "") for word in line.findall("{*}String")]
    hyphens = [hyphen.get("CONTENT", "") for hyphen in line.findall("{*}HYP")]
    return " ".join(filter(str.strip, words)) + "".join(hyphens)
