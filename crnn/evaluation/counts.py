"""Edit counts. They add up, so every rate is total edits over total length."""

from rapidfuzz.distance import Levenshtein

from crnn.records import Record


class ErrorCounts(Record, frozen=True):
    lines: int = 0
    wrong_lines: int = 0
    symbols: int = 0
    symbol_edits: int = 0
    words: int = 0
    word_edits: int = 0

    @staticmethod
    def of(label: str, prediction: str) -> "ErrorCounts":
        words = label.split()
        return ErrorCounts(
            lines=1,
            wrong_lines=int(label != prediction),
            symbols=len(label),
            symbol_edits=Levenshtein.distance(label, prediction),
            words=len(words),
            word_edits=Levenshtein.distance(words, prediction.split()),
        )

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        names = self.__struct_fields__
        return ErrorCounts(*(getattr(self, name) + getattr(other, name) for name in names))

    @property
    def cer(self) -> float:
        """Exceeds 1 when there are more edits than symbols, as with text read for empty labels."""
        return self.symbol_edits / max(self.symbols, 1)

    @property
    def wer(self) -> float:
        return self.word_edits / max(self.words, 1)

    @property
    def line_accuracy(self) -> float:
        return (self.lines - self.wrong_lines) / max(self.lines, 1)
