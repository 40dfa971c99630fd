"""What PAGE XML and ALTO have in common: numbers, ids, reading order and the way a line runs."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from lxml import etree

from crnn.pages.layout import Layout, Point, Points, Region, TextLine, corners, pixel_points

Element = etree._Element

CREATOR = "crnn"
ABOVE_BASELINE = 0.75
"""The usual share of a line's height."""
LEAST_ANGLE = 1.0
"""Degrees. A region's slighter skew is no reason to resample its lines."""

_LARGEST_NUMBER = 1e9
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_ID = re.compile("[^A-Za-z0-9_.-]")


class Markup(NamedTuple):
    """A page as its XML describes it, in the XML's own units."""

    image_name: str
    size: Point | None
    units_per_inch: float | None
    """None for pixels."""
    regions: tuple[Region, ...]


def numbers(element: Element | None, *attributes: str) -> list[float]:
    """Empty if any is malformed. The line then fails on its own when it is cut."""
    if element is None:
        return []
    words = " ".join(element.get(name, "") for name in attributes).replace(",", " ").split()
    try:
        values = [float(word) for word in words]
    except ValueError:
        return []
    return values if all(abs(value) < _LARGEST_NUMBER for value in values) else []


def points(values: list[float]) -> Points:
    return () if len(values) % 2 else tuple(zip(values[::2], values[1::2], strict=True))


def polygon(values: list[float]) -> Points:
    """Two points are the corners of a box."""
    match values:
        case [left, top, right, bottom]:
            return corners((left, top, right, bottom))
    return points(values)


def stated_size(page: Element, *attributes: str) -> Point | None:
    size = numbers(page, *attributes)
    return (size[0], size[1]) if len(size) == 2 and min(size) >= 1 else None


def own_id(element: Element) -> str:
    return element.get("id") or element.get("ID") or ""


def line_elements(root: Element) -> dict[str, Element]:
    """In the file's order, by ids that are unique even where the file's are not."""
    elements = root.findall(".//{*}TextLine")
    given = [own_id(each) or f"line{number}" for number, each in enumerate(elements, start=1)]
    return dict(zip(_unique(given), elements, strict=True))


def _unique(names: list[str]) -> Iterator[str]:
    """The first of a name keeps it, and the later ones are numbered."""
    taken = set(names)
    repeats: dict[str, Iterator[str]] = {}
    for name in names:
        if name in repeats:
            name = next(other for other in repeats[name] if other not in taken)
            taken.add(name)
        else:
            repeats[name] = map("{}_{}".format, itertools.repeat(name), itertools.count(2))
        yield name


def ordered_regions(
    root: Element,
    order: Iterable[str],
    read_line: Callable[[str, Element], TextLine],
    place: Callable[[Element], float | None] = lambda element: None,
) -> tuple[Region, ...]:
    """`order` has ids of regions, lines or words; what it leaves out follows in the file's order.

    `place` is a line's stated position in its region.
    """
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(order)) if name}

    def rank(line: Element) -> int:
        relatives = itertools.chain([line], line.iterchildren("*"), line.iterancestors())
        return next((ranks[name] for name in map(own_id, relatives) if name in ranks), len(ranks))

    def parent(item: tuple[str, Element]) -> Element | None:
        return item[1].getparent()

    lines: list[tuple[str, Element]] = []
    for _, group in itertools.groupby(line_elements(root).items(), parent):
        siblings = list(group)
        if all(place(element) is not None for _, element in siblings):
            siblings.sort(key=lambda item: place(item[1]) or 0)
        lines += siblings
    if ranks:
        lines.sort(key=lambda item: rank(item[1]))
    return tuple(
        Region(own_id(region) if region is not None else "", tuple(read_line(*at) for at in group))
        for region, group in itertools.groupby(lines, parent)
    )


def inherited_angle(line: Element, attribute: str) -> float:
    """Degrees by which the text is turned anticlockwise, from the nearest element that says."""
    stated = (numbers(element, attribute) for element in (line, *line.iterancestors()))
    angle = next(filter(None, stated), [0.0])[0]
    return angle if abs(angle) >= LEAST_ANGLE else 0.0


def upright_baseline(baseline: Points, outline: Points, angle: float) -> Points:
    """A baseline that tells which way up the line is; empty for a level line that has none."""
    if len(set(baseline)) < 2:
        return baseline_within(outline, angle) if angle else ()
    (x, y), (last_x, last_y) = baseline[0], baseline[-1]
    across, down = last_x - x, last_y - y
    if abs(angle) > 45:
        backwards = across * math.cos(math.radians(angle)) < down * math.sin(math.radians(angle))
    elif across > abs(down) or not outline:
        backwards = False
    else:
        # Some tools draw a right-to-left line from its right end. Letters stand on their baseline.
        depths = [across * (row - y) - down * (column - x) for column, row in outline]
        sags = [across * (row - y) - down * (column - x) for column, row in baseline]
        backwards = min(depths) + max(depths) > min(sags) + max(sags)
    return baseline[::-1] if backwards else baseline


def baseline_within(outline: Points, angle: float = 0) -> Points:
    """Where the baseline is likely to be, in text that is turned anticlockwise by `angle`."""
    if not outline:
        return ()
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    along = [x * cos - y * sin for x, y in outline]
    down = [x * sin + y * cos for x, y in outline]
    level = min(down) + ABOVE_BASELINE * (max(down) - min(down))
    ends = min(along), max(along)
    return tuple((end * cos + level * sin, level * cos - end * sin) for end in ends)


def is_xml_text(text: str) -> bool:
    """XML has no way to write most control characters."""
    return not _NOT_XML.search(text)


def xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def placed_regions(layout: Layout) -> Iterator[tuple[str, list[TextLine]]]:
    """The regions for a new document, each with its id and the lines that have an outline."""
    for number, region in enumerate(layout.regions, start=1):
        if lines := [line for line in region.lines if len(line.outline) > 2]:
            yield region.id or f"r{number}", lines


class Ids:
    """Gives out a new document's ids, each valid in XML and unique. Lines keep theirs if so."""

    def __init__(self, layout: Layout) -> None:
        self._taken: set[str] = set()
        self.of_line = {line.id: self.new(line.id) for line in layout.lines}

    def new(self, wanted: str) -> str:
        name = _NOT_IN_ID.sub("_", wanted)
        name = name if re.match("[A-Za-z_]", name) else f"_{name}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def add(parent: Element, name: str, /, **attributes: object) -> Element:
    """A last child, in its parent's namespace."""
    tag = etree.QName(etree.QName(parent).namespace, name)
    return etree.SubElement(parent, tag, {k: xml_text(str(v)) for k, v in attributes.items()})


def spelled(outline: Points, size: tuple[int, int], separator: str = ",") -> str:
    return " ".join(f"{x}{separator}{y}" for x, y in pixel_points(outline, size))


def serialized(root: Element, *, indent: bool = False) -> bytes:
    tree = root.getroottree()
    content = etree.tostring(tree, encoding="UTF-8", xml_declaration=True, pretty_print=indent)
    return content if indent else content + b"\n"
