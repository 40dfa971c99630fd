"""Finding fonts, and choosing one that can show a given text."""

import importlib.util
import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import accumulate
from operator import and_
from pathlib import Path
from random import Random

from crnn.data.synth.faces import Face, read_faces
from crnn.errors import CrnnError, tell
from crnn.files import walk_files

_FAVOUR = 8
"""How much more often than the rest of its family a favoured face is chosen."""
_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
# Computer Modern is left out: these copies keep TeX's layout, with ¡ at < and a dash at |.
_BUILTIN = ("DejaVuSans*", "DejaVuSerif*", "STIXGeneral*")
_SYSTEM_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "${WINDIR}/Fonts",
    "${LOCALAPPDATA}/Microsoft/Windows/Fonts",
)


class Fonts:
    """The faces that show any of the wanted symbols. A set of faces is a bit mask."""

    def __init__(
        self, places: Iterable[str], wanted: frozenset[str], favoured: Callable[[Face], bool]
    ) -> None:
        self.faces: list[Face] = []
        self._showing: dict[str, int] = {}
        for path in dict.fromkeys(path for place in places for path in font_files(place)):
            for face, symbols in _read_or_report(path, wanted):
                bit = 1 << len(self.faces)
                for symbol in symbols:
                    self._showing[symbol] = self._showing.get(symbol, 0) | bit
                self.faces.append(face)
        self._monospaced = sum(face.monospaced << bit for bit, face in enumerate(self.faces))
        # Families count alike, however many faces they come in.
        totals: Counter[tuple[str, bool]] = Counter()
        weights = [_FAVOUR if favoured(face) else 1 for face in self.faces]
        for face, weight in zip(self.faces, weights, strict=True):
            totals[face.family, face.monospaced] += weight
        self._weights = [
            weight / totals[face.family, face.monospaced]
            for face, weight in zip(self.faces, weights, strict=True)
        ]
        self._tables: dict[int, tuple[list[Face], list[float]]] = {}

    @property
    def symbols(self) -> frozenset[str]:
        return frozenset(self._showing)

    def choose(self, rng: Random, text: str, monospaced: bool) -> Face | None:
        """A face that shows the text, of the given kind if there is one."""
        able = reduce(and_, map(self._showing.__getitem__, set(text)))
        able = able & (self._monospaced if monospaced else ~self._monospaced) or able
        if not able:
            return None
        faces, cumulative = self._tables.get(able) or self._table(able)
        return rng.choices(faces, cum_weights=cumulative)[0]

    def _table(self, mask: int) -> tuple[list[Face], list[float]]:
        if len(self._tables) > 2000:
            self._tables.clear()
        members = [index for index, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]
        cumulative = list(accumulate(self._weights[index] for index in members))
        self._tables[mask] = [self.faces[index] for index in members], cumulative
        return self._tables[mask]


def font_files(place: str) -> list[str]:
    """The fonts in a file or a folder, or those meant by `builtin` or `system`."""
    if place == "builtin":
        folder = _matplotlib_folder() / "mpl-data" / "fonts" / "ttf"
        found = (path for pattern in _BUILTIN for path in folder.glob(pattern))
        return sorted(str(path) for path in found if "Display" not in path.name)
    if place == "system":
        folders = [os.path.expandvars(os.path.expanduser(folder)) for folder in _SYSTEM_FOLDERS]
    elif os.path.isfile(path := os.path.expanduser(place)):
        return [path]
    elif os.path.isdir(path):
        folders = [path]
    else:
        raise CrnnError(f"fonts: {place} is not a file, a folder, `system` or `builtin`")
    files = [path for folder in folders for path in walk_files(folder)]
    fonts = [path for path in files if path.lower().endswith(_SUFFIXES)]
    if not fonts:
        raise CrnnError(f"fonts: {place} has no font files ({', '.join(_SUFFIXES)})")
    return fonts


def _matplotlib_folder() -> Path:
    """Found without importing it, which is slow and builds a font cache."""
    spec = importlib.util.find_spec("matplotlib")
    if spec is None or spec.origin is None:
        raise CrnnError("the built-in fonts come with matplotlib; run: pip install matplotlib")
    return Path(spec.origin).parent


def _read_or_report(path: str, wanted: frozenset[str]) -> list[tuple[Face, frozenset[str]]]:
    try:
        return read_faces(path, wanted)
    except Exception as error:  # fontTools fails on a damaged file in every possible way.
        tell(f"warning: {path} is not used, as it cannot be read as a font: {error}")
        return []
