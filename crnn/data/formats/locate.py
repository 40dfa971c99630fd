"""Finding the images that a list names.

One folder is chosen for the whole list. Searching row by row would let a missing `val/1.jpg` be
replaced by `train/1.jpg`.
"""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath

from crnn.errors import CrnnError
from crnn.files import walk_files
from crnn.files.rows import unspelled
from crnn.images import is_image_name

Locator = Callable[[str], str | None]
_Index = dict[str, list[str]]

_ANCESTORS = 3
_LABEL_FOLDERS = ("ascii", "labels", "annotations", "gt", "lang", "lists", "splits")


class ImageFinder:
    """Remembers the folders that it has listed, so that each is listed once."""

    def __init__(self) -> None:
        self._folders: dict[str, _Index] = {}
        self._trees: dict[str, _Index] = {}

    def find(self, folder: str, name: str) -> str | None:
        """The named file, or the only image that differs in letter case or by adding a suffix."""
        if not name:
            return None
        path = os.path.normpath(os.path.join(folder, name))
        if is_image_name(path) and os.path.isfile(path):
            return path
        if "\\" in name:
            spelled = os.path.normpath(os.path.join(folder, unspelled(name)))
            if is_image_name(spelled) and os.path.isfile(spelled):
                return spelled
            return self.find(folder, name.replace("\\", "/"))
        parent, base = os.path.split(path)
        if parent not in self._folders:
            self._folders[parent] = _index(files_in(parent))
        return _only(self._folders[parent].get(loose_name(base), []))

    def locator(self, list_path: str, names: list[str]) -> Locator:
        """A way to find a list's images, judged by some of their names."""
        best, most = self._within(os.path.dirname(list_path)), 0
        for locate in self._locators(Path(list_path), names):
            found = sum(locate(name) is not None for name in names)
            if 2 * found > len(names):
                return locate
            if found > most:
                best, most = locate, found
        return best

    def _locators(self, list_path: Path, names: list[str]) -> Iterator[Locator]:
        home = list_path.parent
        yield self._within(home)
        if any(len(_parts(name)) > 1 for name in names):
            # Trainers read such paths from their data folder or from where they were started.
            for folder in (*home.parents[:_ANCESTORS], Path.cwd()):
                yield self._within(folder)
        if names and all(
            PureWindowsPath(name).anchor for name in names
        ):  # Written on another machine.
            for dropped in range(1, len(_parts(names[0]))):
                yield self._within(home, dropped)
        if not any(self.find(str(home), name) for name in names):
            yield from self._below(home, list_path, names)
            if home.name.lower() in _LABEL_FOLDERS:
                yield from self._below(home.parent, list_path, names)

    def _within(self, folder: Path | str, dropped: int = 0) -> Locator:
        base = str(folder)
        if dropped:
            return lambda name: self.find(base, "/".join(_parts(name)[dropped:]))
        return lambda name: self.find(base, name)

    def _below(self, root: Path, list_path: Path, names: list[str]) -> Iterator[Locator]:
        if str(root) not in self._trees:
            self._trees[str(root)] = _index(walk_files(str(root)))
        tree = self._trees[str(root)]

        def matches(name: str) -> dict[Path, str]:
            """The images that the name could mean, by the folder that it would start from."""
            parts = _parts(name)
            paths = tree.get(loose_name(parts[-1]), []) if parts else []
            return {
                Path(path).parents[len(parts) - 1]: path
                for path in paths
                if Path(path).relative_to(root).parts[-len(parts) : -1] == parts[:-1]
            }

        found = [matches(name) for name in names]
        folders = Counter(folder for places in found for folder in places)
        if not folders:
            return
        words = _words(list_path.stem)
        namesakes = [at for at in folders if words & _words(str(at.relative_to(root)))]
        if all(len(places) <= 1 for places in found):  # Perhaps spread over a tree, as IAM's are.
            usual = self._within(folders.most_common(1)[0][0])
            yield lambda name: usual(name) or _only(list(matches(name).values()))
        elif len(namesakes) == 1:
            yield self._within(namesakes[0])
        else:
            first, second = (folder for folder, _ in folders.most_common(2))
            raise CrnnError(
                f"the images of {list_path} could be those in {first} or in {second}; "
                "put the folder into its paths, or move it into the right one"
            )


def files_in(folder: str) -> list[str]:
    """Sorted, and without anything that opening could wait on."""
    if not os.path.isdir(folder):
        return []
    with os.scandir(folder) as entries:
        return sorted(entry.path for entry in entries if _is_file(entry))


def _is_file(entry: os.DirEntry[str]) -> bool:
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()


def _index(paths: Iterable[str]) -> _Index:
    """Images by their name, and by their name without its suffix."""
    index = defaultdict(list)
    for path in filter(is_image_name, paths):
        key = loose_name(os.path.basename(path))
        index[key].append(path)
        index[key.rpartition(".")[0]].append(path)
    return index


def loose_name(name: str) -> str:
    """Without the differences of letter case, and of macOS storing names decomposed."""
    return unicodedata.normalize("NFC", name).lower()


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.lower()))


def _only(paths: list[str]) -> str | None:
    return paths[0] if len(paths) == 1 else None
