"""Labels the lines whose text is known: from their XML, or from a transcript beside their page."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from crnn.data.formats.pairs import is_text_prediction
from crnn.data.sample import Skipped
from crnn.errors import CrnnError
from crnn.files import read_text
from crnn.files.kinds import is_prediction
from crnn.labelling.folder import BadLabelError, CutPage, LineFolder
from crnn.labelling.matching import Match, Transcription
from crnn.reading.sources import PageSource


@dataclass
class KnownText:
    """Without `force`, it leaves alone any line that has a label, or that a person set aside."""

    folder: LineFolder
    named: Collection[str] = ()
    """The files that the user named. Only in those does predicted XML count as known text."""
    encoding: str = "utf-8"
    force: bool = False
    labelled: int = 0
    kept: int = 0
    """Labels in the folder that differ from the known text."""
    unmatched: list[Skipped] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    _latest: tuple[str, Transcription | None] = ("", None)

    def label(self, page: CutPage, source: PageSource) -> None:
        for line, match in zip(page.lines, self._matches(page, source), strict=False):
            if not (self.folder.path / line.file).exists():
                continue
            old, state = self.folder.label(line), self.folder.state(line)
            if match.label is None:
                if match.doubt and state == "open":
                    self.unmatched.append(Skipped(line.file, match.doubt, line.guess))
            elif old == match.label.strip():
                continue
            elif state == "open" or self.force:
                try:
                    self.folder.decide(line, "confirmed", match.label, old, durable=False)
                    self.labelled += 1
                except BadLabelError as error:
                    self.unmatched.append(Skipped(line.file, str(error), line.guess))
            else:
                self.kept += old is not None

    def _matches(self, page: CutPage, source: PageSource) -> list[Match]:
        marked = source.marked.layout.lines if source.marked else []
        if any(line.text for line in marked) and (
            source.path in self.named or not is_prediction(source.path)
        ):
            return [Match(marked[line.number - 1].text or None) for line in page.lines]
        path = next(_transcripts(source), None)
        if path is None or not (transcription := self._transcription(path)):
            return []
        text = transcription.text.strip()
        if page.size is None and not source.number and "\n" not in text:
            return [Match(text or None)]
        return transcription.match([line.guess for line in page.lines])

    def _transcription(self, path: str) -> Transcription | None:
        """The pages of a document share one."""
        if self._latest[0] != path:
            self._latest = path, None
            try:
                self._latest = path, Transcription(read_text(path, self.encoding))
            except CrnnError as error:
                self.faults.append(str(error))
        return self._latest[1]


def _transcripts(source: PageSource) -> Iterator[str]:
    files = dict.fromkeys(filter(None, (source.image_path, source.path)))
    stems = [stem for file in files for stem in (file, os.path.splitext(file)[0])]
    paths = (stem + suffix for suffix in (".gt.txt", ".txt", ".TXT") for stem in stems)
    return (path for path in paths if os.path.isfile(path) and not is_text_prediction(path))
