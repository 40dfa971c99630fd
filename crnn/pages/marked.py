"""A page whose lines are marked by a PAGE XML or ALTO file."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lxml import etree

from crnn.errors import CrnnError
from crnn.images import ordinary_file
from crnn.pages import alto, markup, page_xml
from crnn.pages.frames import Frame, find_frame
from crnn.pages.layout import Layout
from crnn.pages.markup import Element
from crnn.text import direction_of

Kind = Literal["page", "alto"]
FindImage = Callable[[str, str], str | None]
"""From a folder and a name to the image that is meant, if it is there."""

_KINDS: dict[str, Kind] = {"PcGts": "page", "alto": "alto"}
_PAGE_OF_A_FILE = re.compile(r"\.(pdf|tiff?)#\d+$", re.IGNORECASE)


class OtherXmlError(CrnnError):
    """The file is XML of another kind, such as METS."""


@dataclass(frozen=True)
class MarkedPage:
    path: str
    kind: Kind
    image_path: str
    """Where the image is or, if it was not found, where it should be."""
    layout: Layout
    """In the image's pixels."""
    frame: Frame | None
    """None if the image is missing."""
    rows: dict[str, int | None]
    """Where in the file each line is, by its id."""


def read_marked(path: str | Path, find_image: FindImage) -> MarkedPage:
    """Raises CrnnError."""
    kind, page = _parse(path)
    marks = page_xml.read(page) if kind == "page" else alto.read(page)
    image = _image_path(path, marks.image_name, find_image)
    try:
        frame = find_frame(marks, image) if os.path.isfile(image) else None
    except CrnnError as error:
        raise CrnnError(f"{path}: {error}") from error
    texts = (line.text or "" for region in marks.regions for line in region.lines)
    layout = Layout(frame.size if frame else (0, 0), marks.regions, direction_of(texts))
    if frame:
        layout = layout.with_lines(map(frame.to_image, layout.lines))
    rows = {name: element.sourceline for name, element in markup.line_elements(page).items()}
    return MarkedPage(os.fspath(path), kind, image, layout, frame, rows)  # type: ignore[arg-type]


def marked_image(path: str, find_image: FindImage) -> str:
    """As `read_marked(...).image_path`, but much quicker."""
    kind, page = _parse(path)
    name = page_xml.image_name(page) if kind == "page" else alto.image_name(page)
    return _image_path(path, name, find_image)


def filled_in(marked: MarkedPage, layout: Layout) -> bytes:
    """The file with the layout's text. A line with none, or with none that XML can hold, stays."""
    kind, page = _parse(marked.path)
    elements = markup.line_elements(page)
    if elements.keys() != marked.rows.keys() or not marked.frame:
        raise CrnnError(f"{marked.path} changed while it was read")
    lines = [
        (elements[line.id], marked.frame.from_image(line))
        for line in layout.lines
        if line.text is not None and markup.is_xml_text(line.text)
    ]
    (page_xml.fill if kind == "page" else alto.fill)(page, lines)
    return markup.serialized(page)


def _parse(path: str | Path) -> tuple[Kind, Element]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(Path(ordinary_file(path)).read_bytes(), parser)
    except OSError as error:
        raise CrnnError(f"cannot read {path}: {error.strerror or error}") from error
    except etree.XMLSyntaxError as error:
        raise CrnnError(f"{path} is not well-formed XML: {error.msg}") from error
    kind = _KINDS.get(root.tag.rpartition("}")[2])
    if kind is None:
        raise OtherXmlError(f"{path} is neither PAGE XML nor ALTO")
    for entity in root.iter(etree.Entity):
        raise CrnnError(
            f"{path} uses the entity {entity.text}, and entities are never resolved; "
            "write its text in its place"
        )
    pages = root.findall(".//{*}Page")
    if len(pages) != 1:
        raise CrnnError(f"{path} describes {len(pages)} pages; export one file for each page")
    return kind, pages[0]


def _image_path(xml: str | Path, name: str, find_image: FindImage) -> str:
    """Transkribus and OCR-D keep the XML in a folder below or beside the images."""
    folder, name = os.path.dirname(os.path.abspath(xml)), name.strip()
    base = name.replace("\\", "/").rpartition("/")[2]
    # A page of a PDF or TIFF is only found once it has been saved under the XML's name.
    stated = () if _PAGE_OF_A_FILE.search(base) else (name, base, os.path.splitext(base)[0])
    names = filter(None, (*stated, Path(xml).stem))
    folders = (folder, os.path.dirname(folder), os.path.join(folder, os.pardir, "images"))
    found = (find_image(place, name) for name in names for place in folders)
    missing = base if base and stated else f"{Path(xml).stem}.png"
    return next(filter(None, found), os.path.join(folder, missing))
