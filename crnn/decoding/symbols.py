"""Sets of symbols, as the compiled decoders take them: one flag a label."""

import unicodedata

from crnn.alphabet import Alphabet, describe_symbol
from crnn.errors import CrnnError, tell

_UNSPACED_SCRIPTS = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO ", "YI "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "NEW TAI ", "JAVANESE ", "BALINESE "),
)


def allowed_labels(alphabet: Alphabet, allow: str | None) -> bytes:
    if allow is not None:
        if not set(allow) & set(alphabet.symbols):
            raise CrnnError(f"--allow {allow!r} has no symbol that the model can write")
        if unknown := alphabet.unknown(allow):
            tell(f"--allow: the model cannot write {', '.join(map(describe_symbol, unknown))}")
    return bytes([True, *(allow is None or symbol in allow for symbol in alphabet.symbols)])


def is_letter(symbol: str) -> bool:
    """Accents count as letters."""
    return unicodedata.category(symbol)[0] in "LM"


def is_unspaced(symbol: str) -> bool:
    """Whether its script puts no spaces between words."""
    return unicodedata.name(symbol, "").startswith(_UNSPACED_SCRIPTS)
