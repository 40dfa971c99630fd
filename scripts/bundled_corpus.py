"""The text of the bundled models' synthetic lines: real words in Europe's main languages."""

import re
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from random import Random

import lxml.html
from bundled_fonts import install

from crnn.data.synth.invented import Invented
from crnn.data.synth.patterns import Pattern

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
# Language: its translation of the Debian Administrator's Handbook, its word list, its quotes.
LANGUAGES = {
    "en": ("en-US", "american-english", "“”"),
    "fr": ("fr-FR", "french", "«»"),
    "de": ("de-DE", "ngerman", "„“"),
    "es": ("es-ES", "spanish", "«»"),
    "it": ("it-IT", "italian", "«»"),
    "pt": ("pt-BR", "portuguese", "“”"),
    "ca": ("ca-ES", "catalan", "«»"),
    "nl": ("nl-NL", "dutch", "“”"),
    "da": ("da-DK", "danish", "»«"),
    "no": ("nb-NO", "bokmaal", "«»"),
    "sv": ("sv-SE", "swedish", "””"),
    "pl": ("pl-PL", "polish", "„”"),
    "cs": ("cs-CZ", None, "„“"),
    "hr": ("hr-HR", None, "„”"),
    "ro": ("ro-RO", None, "„”"),
    "tr": ("tr-TR", None, "“”"),
}
WORD_LISTS = """american catalan danish dutch french italian ngerman norwegian polish portuguese
    spanish swedish"""
IN_LATIN_1 = ("bokmaal", "swedish")
STRAIGHT = str.maketrans("‘’“”", "''\"\"")
DASHES = ("—", "—", "—", " — ", " – ", " - ", "--")

# ŵ stands for a word, and ĉ for one in capitals.
SCREEN = (
    r"https?://(www\.)?ŵ\.(com|org|net|de|fr|co\.uk|io)(/ŵ){0,2}(/|\.html|\?ŵ=\d{1,4}(&ŵ=ŵ)?|#ŵ)?",
    r"ŵ(\.ŵ|_ŵ|\d\d)?@ŵ\.(com|org|edu|de|fr)",
    r"(~|\.|/usr|/home|/var)?(/ŵ){1,3}(_ŵ|-\d)?(\.(txt|py|png|log|pdf))?",
    r"[CD]:(\\ŵ){1,3}(\.(exe|docx))?",
    r"ŵ(_ŵ)?(\(ŵ(, \d)?\);?|\[\d\] [<>=!+]= \d+| = \{ŵ: \d\d\}| \| ŵ| > ŵ)",
    r"(--ŵ|-[a-z]|v\d\.\d\d?\.\d|#ŵ|@ŵ|\*ŵ\*|<ŵ>|\d\d%|\d{1,3}(\.\d{1,3}){3}:\d{2,4})",
    r"([$£€][1-9]\d{0,2}(,\d{3})?\.\d\d|[1-9]\d?,\d\d €|\+[1-9]\d? \(\d{3}\) \d{3}-\d{4})",
)
RECEIPT = (
    r"ĉ( ĉ){0,2}( \d{2,3}(G|ML|KG|MM|PCS|L))?( \d)? [1-9]?\d\.\d\d( [A-Z]{1,2})?",
    r"(TOTAL|Total|SUBTOTAL|Sub Total|CASH|Cash|CHANGE|Change|TAX|VAT|GST|Discount|Rounding|QTY|Qty"
    r"|Amount|AMOUNT|Price|Item)( \(?(\$|£|€|RM|EUR|USD|\d\d?%)\)?)? ?:? -?[1-9]?\d?\d\.\d[05]",
    r"(TEL|Tel|FAX|Fax|NO|No|Invoice No|Receipt #|ID|REF|Cashier|Table)\.? ?:? ?[A-Z]{0,3}"
    r"\d{2,6}([-/ ]\d{2,7})?",
    r"(DATE|Date)? ?:? [0-2]\d[-/.](0\d|1[0-2])[-/.](20)?[0-3]\d"
    r" [01]\d:[0-5]\d(:[0-5]\d)?( [AP]M)?",
    r"\d ?[xX@*] ?[1-9]?\d\.\d\d|\d{8,13}|\(\d{5,7}-[A-Z]\)|\*{1,3} ?ĉ ĉ ?\*{1,3}",
    r"((\d{1,2}|[1-9]?\d\.\d\d|0\.00|[1-9]\d?\.\d0|0) ){1,3}[1-9]?\d\.\d\d( ?[*A-Z])?",
    r"ĉ( ĉ)?( \(ĉ\)|/ĉ|\.)? ?:( [$£]?\d\d?(\.\d\d)?)?|(THANK YOU|Thank You|PLEASE COME AGAIN)[.!]?",
    r"(NO\.? ?)?[1-9]\d?[A-C]?(-\d)?, ĉ ĉ( \d\d?/\d)?, (\d{5} )?ĉ( & ĉ)?[.,]?",
)


def build_corpus(data: Path, thousands: dict[str, int], path: Path) -> Path:
    """So many symbols of `novel`, `screen`, `receipt`, some languages, and each `other` one."""
    sizes = {name: 1000 * size for name, size in thousands.items()}
    install(["debian-handbook", *(f"w{name}" for name in WORD_LISTS.split())])
    rng = Random(0)
    paragraphs = _taken(_novel(data / "text/war-and-peace.txt", rng), sizes["novel"])
    english = set(_handbook("en-US"))
    for language, (edition, word_list, quotes) in LANGUAGES.items():
        # Paragraphs that nobody has translated stand there in English.
        prose = [text for text in _handbook(edition) if (text in english) == (language == "en")]
        rng.shuffle(prose)
        wanted = sizes.get(language, sizes["other"])
        prose = _taken(iter(prose), wanted * 2 // 3)
        listed = _words(word_list) if word_list else " ".join(prose).split()
        # A manual has few words, and a word list has neither their frequencies nor punctuation.
        mixed = _mixed(rng, prose, listed, quotes)
        paragraphs += prose + _taken(mixed, wanted - sum(map(len, prose)))
    words = [word for name in ("american-english", "italian") for word in _words(name)]
    words = [word.lower() for word in words if word.isascii() and word.isalpha() and len(word) < 9]
    for kind, patterns in (("screen", SCREEN), ("receipt", RECEIPT)):
        paragraphs += _taken(_filled(rng, patterns, words), sizes.get(kind, 0))
    rng.shuffle(paragraphs)
    path.write_text("\n".join(paragraphs), encoding="utf-8")
    return path


def _taken(paragraphs: Iterator[str], symbols: int) -> list[str]:
    taken = []
    while symbols > 0 and (text := next(paragraphs, None)) is not None:
        taken.append(text)
        symbols -= len(text)
    return taken


def _novel(path: Path, rng: Random) -> Iterator[str]:
    """War and Peace, each paragraph punctuated as some printer would."""
    book = path.read_text(encoding="utf-8")
    parts = re.split(r"\*\*\* (?:START|END) OF TH\w+ PROJECT GUTENBERG EBOOK.*", book)
    if len(parts) != 3:
        sys.exit(f"error: {path} lacks Project Gutenberg's START and END lines")
    paragraphs = parts[1].split("\n\n")
    for paragraph in rng.sample(paragraphs, len(paragraphs)):
        if "Gutenberg" not in paragraph and not paragraph.lstrip().startswith(("CHAPTER", "BOOK")):
            # The translators mark the stress in every Russian name.
            text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", paragraph))
            text = text.translate(rng.choice((STRAIGHT, {}))).replace("—", rng.choice(DASHES))
            yield " ".join(text.split())


def _handbook(edition: str) -> Iterator[str]:
    for path in sorted((HANDBOOK / edition).glob("*.html")):
        for element in lxml.html.parse(path).xpath("//div[@class='para']"):
            text = " ".join(element.text_content().split())
            if len(text) > 60:
                yield re.sub(r" ([:;!?])(?= |$)", r"\1", text.replace("…", "..."))


def _words(name: str) -> list[str]:
    encoding = "latin-1" if name in IN_LATIN_1 else "utf-8"
    words = Path("/usr/share/dict", name).read_text(encoding).split()
    return [word for word in words[:: 1 + len(words) // 200_000] if not word.endswith("'s")]


def _mixed(rng: Random, prose: list[str], listed: list[str], quotes: str) -> Iterator[str]:
    short = [word for word in " ".join(prose).split() if len(word) < 5] or listed
    while True:
        words = [rng.choice(rng.choice((short, listed))) for _ in range(rng.randint(4, 14))]
        text = " ".join(word + "," * (rng.random() < 0.06) for word in words).rstrip(",")
        text = text[0].upper() + text[1:] + rng.choice("......;:?!")
        yield quotes[0] + text + quotes[1] if rng.random() < 0.15 else text


def _filled(rng: Random, patterns: tuple[str, ...], words: list[str]) -> Iterator[str]:
    compiled = [Pattern(pattern, None) for pattern in patterns]
    while True:
        text = " ".join(rng.choice(compiled).line(rng) for _ in range(8))
        text = re.sub("ŵ", lambda _: rng.choice(words), text)
        case = rng.choice((str.upper, str.upper, str.capitalize))
        yield re.sub("ĉ", lambda _, case=case: case(rng.choice(words)), text)


def other_scripts(symbols: int) -> str:
    """As much of each of the handbook's translations that are not in Latin letters."""
    paragraphs = []
    for edition in ("ar-MA", "fa-IR", "el-GR", "ru-RU", "ja-JP", "zh-CN"):
        foreign = (re.sub(r" *[!-~]{2,} *", " ", text).strip() for text in _handbook(edition))
        paragraphs += _taken((text for text in foreign if len(text) > 40), symbols)
    # The handbook has none in these scripts, so their words are made up.
    for first, last in ("את", "कह", "กฮ"):
        invented = Invented(" " + "".join(map(chr, range(ord(first), ord(last) + 1))))
        paragraphs.append(invented.line(Random(0), symbols // 2))
    return "\n".join(paragraphs)
