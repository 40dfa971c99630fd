"""Where each input's own output file goes."""

import os
from collections.abc import Sequence
from pathlib import Path

from crnn.errors import CrnnError
from crnn.reading.sources import PageSource


class Mirror:
    """Names files after their inputs, in a tree like theirs or, with no folder, beside them."""

    def __init__(
        self, folder: Path | None, inputs: Sequence[str], suffix: str, *, by_page: bool = False
    ) -> None:
        self._folder, self._suffix, self._by_page = folder, suffix, by_page
        self._root = _common_folder(inputs)
        self._owners: dict[str, str] = {}

    def __call__(self, source: PageSource) -> Path:
        """Of `a.jpg` and `a.png`, the one that is asked for second keeps its suffix."""
        name = os.path.abspath(source.path)
        page = f"-{source.number:04}" if self._by_page and source.count > 1 else ""
        stem = os.path.splitext(name)[0] + page
        if self._owners.setdefault(stem, name) != name:
            stem = name + page
        while self._owners.setdefault(stem, name) != name:
            stem += "_"
        if not self._folder:
            return Path(stem + self._suffix)
        place = os.path.relpath(stem, self._root)
        # XML may name an image outside the folders that were given.
        place = os.path.basename(place) if place.startswith(os.pardir + os.sep) else place
        return self._folder / (place + self._suffix)


def _common_folder(paths: Sequence[str]) -> str:
    whole = map(os.path.abspath, paths)
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in whole]
    try:
        return os.path.commonpath(folders)
    except ValueError as error:
        raise CrnnError("the inputs are on different drives; read each by itself") from error
