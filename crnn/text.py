"""How labels are normalised, and the order in which their symbols appear on the page."""

import unicodedata
from typing import Literal

from bidi import get_display

from crnn.records import Record

Direction = Literal["ltr", "rtl"]


class TextRules(Record, frozen=True):
    """Applied alike to labels in training and in scoring."""

    normalization: Literal["NFC", "NFKC", "NFD", "none"] = "NFC"
    whitespace: Literal["collapse", "keep"] = "collapse"
    fold_case: bool = False

    def apply(self, text: str) -> str:
        if self.fold_case:
            text = text.lower()
        if self.normalization != "none":
            text = unicodedata.normalize(self.normalization, text)
        return " ".join(text.split()) if self.whitespace == "collapse" else text


def to_display(text: str, direction: Direction) -> str:
    """Logical order to left-to-right order on the page, which is the order of the frames."""
    return str(get_display(text, base_dir="R" if direction == "rtl" else "L"))
