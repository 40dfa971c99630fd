"""From pages to a folder of lines, each with a guess, and with a label where its text is known."""

import functools
import hashlib
import io
import itertools
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from PIL import Image

from crnn.data.sample import ImageFile
from crnn.errors import CrnnError, ImageError
from crnn.images import ordinary_file
from crnn.labelling.folder import CutLine, CutPage, LineFolder
from crnn.labelling.known_text import KnownText
from crnn.pages.layout import Points
from crnn.reading.page_reader import LayoutMode, Page, PageOptions
from crnn.reading.recognizer import Recognizer, best
from crnn.reading.sources import PageSource
from crnn.results import Transcript

DOUBTFUL = 0.9
"""A symbol's confidence below which it is marked."""
PAGE_SIDE = 2000
"""Of the copy of a page that shows a line's surroundings."""


@dataclass
class Cutter:
    """A page that the folder has already is not cut again, however its path is spelled."""

    folder: LineFolder
    recognizer: Recognizer
    model: str
    """The digest of the recognizer's file."""
    known: KnownText
    new_lines: int = 0
    faults: list[str] = field(default_factory=list)

    def guess_again(self) -> Iterator[CutPage]:
        """Reads the unlabelled lines that another model guessed. Gives each page as it is done."""
        stale = [page for page in self.folder.pages.values() if page.model != self.model]
        left = [[line for line in page.lines if self.folder.label(line) is None] for page in stale]
        images = (ImageFile(self.folder.path / line.file) for lines in left for line in lines)
        results = self.recognizer.readings(images, "line")
        for page, lines in zip(stale, left, strict=True):
            read = zip(lines, results, strict=False)
            new = {at: _with_guess(at, best(r)) for at, r in read if not isinstance(r, ImageError)}
            every = tuple(new.get(line, line) for line in page.lines)
            self.folder.put(msgspec.structs.replace(page, model=self.model, lines=every))
            yield page

    def cut(self, sources: Iterable[PageSource], layout: LayoutMode) -> Iterator[PageSource]:
        """Gives each source that was not there before, once it is done."""
        keys: deque[str] = deque()
        entries = self.folder.entries()
        present = {page.key for page, _ in entries}

        def new_sources() -> Iterator[PageSource]:
            for key, source in self._keyed(sources):
                if key in present:
                    self.known.label(self.folder.pages[key], source)
                else:
                    keys.append(key)
                    yield source

        stems = {line.file.rpartition("_")[0].lower() for _, line in entries}
        options = PageOptions(layout, words=False, keep_images=True)
        for page in self.recognizer.pages(new_sources(), options):
            key = keys.popleft()
            if page.fault:
                self.faults.append(page.fault)
            else:
                self.known.label(self._store(key, page, stems), page.source)
            yield page.source

    def _keyed(self, sources: Iterable[PageSource]) -> Iterator[tuple[str, PageSource]]:
        home = os.path.realpath(self.folder.path)
        own = {os.path.join(home, at.file) for _, at in self.folder.entries() if at.is_copy}
        copies: Counter[bytes] = Counter()
        digest_of = functools.lru_cache(1)(_file_digest)
        for source in sources:
            file = source.image_path or source.path
            if os.path.realpath(file) not in own:
                marked = (
                    [line.outline for line in source.marked.layout.lines] if source.marked else []
                )
                content = "" if source.fault else digest_of(file)
                identity = ascii((os.path.basename(file), content, source.number, marked)).encode()
                digest = hashlib.sha256(identity).digest()
                copies[digest] += 1
                yield f"{digest.hex()[:16]}-{copies[digest]}", source

    def _store(self, key: str, page: Page, stems: set[str]) -> CutPage:
        """The record is written last, so a page that was interrupted is simply cut again."""
        source, lines = page.source, page.layout.lines
        self.faults += [
            f"{page.name(at)}: {page.line_faults[at.id]}"
            for at in lines
            if at.id in page.line_faults
        ]
        crops = {number: crop for number, crop in enumerate(page.crops, start=1) if crop}
        is_there = (
            page.is_line
            and not source.number
            and _folder_of(source.path).samefile(self.folder.path)
        )
        if is_there:
            files = {1: os.path.basename(source.path)}
        else:
            pngs = {
                number: _encoded(crop, "PNG", compress_level=1) for number, crop in crops.items()
            }
            files = self._free_names(source, pngs, stems)
            for number, file in files.items():
                if not (self.folder.path / file).exists():
                    self.folder.write(file, pngs[number])
        small = None if page.is_line or not crops else _small_copy(page)
        cut = []
        for number, file in files.items():
            line = lines[number - 1]
            size = page.layout.size if is_there else crops[number].size
            outline = _on_copy(line.outline, page, small.size) if small else ()
            stored = CutLine(file, page.name(line), number, size, outline, is_copy=not is_there)
            cut.append(_with_guess(stored, best(list(line.readings))))
        record = CutPage(key, self.model, small.size if small else None, tuple(cut))
        self.folder.put(record, _encoded(small, "JPEG", quality=80) if small else None)
        self.new_lines += len(cut)
        return record

    def _free_names(
        self, source: PageSource, pngs: dict[int, bytes], stems: set[str]
    ) -> dict[int, str]:
        """Names under which nothing is replaced, and no stray label is adopted."""
        name = os.path.basename(source.image_path or source.path)
        # A dot in the stem would let other tools take the rest for a suffix.
        base = os.fsencode(os.path.splitext(name)[0]).decode(errors="replace")[:60]
        base = base.translate(str.maketrans(".\\", "--")) + (
            f"-p{source.number:04}" if source.number else ""
        )

        def is_free(file: str, png: bytes) -> bool:
            path = self.folder.path / file
            if any(os.path.lexists(path.with_suffix(suffix)) for suffix in (".gt.txt", ".txt")):
                return False
            return not os.path.lexists(path) or (path.is_file() and path.read_bytes() == png)

        def names(stem: str) -> dict[int, str]:
            return {number: f"{stem}_{number:04}.png" for number in pngs}

        tried = (f"{base}-{count}" if count > 1 else base for count in itertools.count(1))
        unused = (stem for stem in tried if stem.lower() not in stems)
        stem = next(s for s in unused if all(map(is_free, names(s).values(), pngs.values())))
        stems.add(stem.lower())
        return names(stem)


def _with_guess(line: CutLine, reading: Transcript) -> CutLine:
    chances = [span.confidence for span in reading.spans]
    return msgspec.structs.replace(
        line,
        guess=reading.text,
        doubts=tuple(index for index, chance in enumerate(chances) if chance < DOUBTFUL),
        expected_errors=round(len(chances) - sum(chances), 3),
    )


def _small_copy(page: Page) -> Image.Image:
    """Turned upright."""
    assert page.image, "pages are read with their images"
    image = page.image.copy()
    image.thumbnail((PAGE_SIDE, PAGE_SIDE), Image.Resampling.BILINEAR)
    return image.rotate(-page.layout.turn, expand=True)


def _on_copy(outline: Points, page: Page, size: tuple[int, int]) -> tuple[tuple[int, int], ...]:
    width, height = page.layout.size
    shares = [(x / width, y / height) for x, y in outline[:: len(outline) // 16 + 1]]
    for _ in range(page.layout.turn % 360 // 90):
        shares = [(1 - y, x) for x, y in shares]
    return tuple((round(x * size[0]), round(y * size[1])) for x, y in shares)


def _encoded(image: Image.Image, format: str, **options: int) -> bytes:
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def _folder_of(path: str) -> Path:
    return Path(os.path.abspath(path)).parent


def _file_digest(path: str) -> str:
    """Empty for a file that cannot be read, which its reader then reports."""
    try:
        with open(ordinary_file(path), "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, CrnnError):
        return ""
