"""Reproduce the starter model on Debian 12: install its fonts, build its corpus and train.

    python scripts/train_starter.py war-and-peace.txt [OVERRIDE...]

The text is Project Gutenberg's eBook 2600. Overrides go to `python -m crnn.train`.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path
from random import Random

SERIF = """adf-accanthis adf-baskervald adf-berenis adf-romande adf-tribun averia-serif-gwf cardo
    century-catalogue crosextra-caladea ebgaramond fanwood goudybookletter lindenhill
    linuxlibertine oldstandard prociono quattrocento roboto-slab sil-charis sil-gentiumplus
    vollkorn"""
SANS = "adf-gillius cabin clear-sans crosextra-carlito lato league-spartan open-sans routed-gothic"
TYPEWRITER = """compagnon courier-prime gnutypewriter hosny-thabit ocr-b tlwg-typewriter-otf
    tlwg-typist-otf"""
BLACKLETTER = "blankenburg gamaliel katex"
OF_SEVERAL_KINDS = "cmu dejavu-core dejavu-extra freefont-otf go liberation2 paratype texgyre"
PACKAGES = [
    f"fonts-{name}"
    for kind in (SERIF, SANS, TYPEWRITER, BLACKLETTER, OF_SEVERAL_KINDS)
    for name in kind.split()
]
UNLIKE_PRINT = re.compile(
    r"Math|Initials|Smallcaps|StyleStd|Script|Hairline|Thin|ExtraLight|_[IK]\.|OCRB[EFLSX]"
    r"|Compagnon-(Bold|Italic)|KaTeX_(?!Fraktur|Typewriter)|Prime (Code|Sans)"
    r"|(Tlwg|Thabit|Mono|cursor|Prime).*(Oblique|[Ii]talic)|cmun(bto|btx|it|st|tx)\."
)

# Lent to a few paragraphs each, so that the common accents are learned better than the rare.
ACCENTED = (
    *["àâçéééèêëîïôùû", "äöüäöüß"] * 3,
    *["áéíóúñ", "áâãàçéêíóôõú", "àèéìòù", "åäö", "åæø", "ąćęłńóśźż", "áčďéěíňřšťúůýž"],
    *["áäčĺľňôŕšž", "áéíóöőúüű", "ăâîșț", "čćđšž", "çğıöşü", "āčēģīķļņšūž", "ąėęįų", "áðéíóþæö"],
)
PLAIN_LETTER = dict(zip("ßæøłđıðþ", "saoldidt", strict=True))
STRAIGHT = str.maketrans("‘’“”", "''\"\"")
QUOTES = (
    *[STRAIGHT] * 10,
    *[{}] * 7,
    str.maketrans("‘’“”", "''''"),
    str.maketrans("“”", "‘’"),
    str.maketrans("“”", "«»"),
    str.maketrans("“”", "„“"),
)
DASHES = ("—", "—", "—", " — ", " – ", " - ", "--")


def install_fonts(folder: Path) -> None:
    """Install the packages, and gather in `folder` those of their fonts that suit."""
    listing = ["dpkg", "--listfiles", *PACKAGES]
    if subprocess.run(listing, capture_output=True, check=False).returncode:
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *PACKAGES], check=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    paths = map(Path, subprocess.check_output(listing, text=True).splitlines())
    for name, path in {path.name: path for path in paths}.items():
        if path.suffix in (".ttf", ".otf") and not UNLIKE_PRINT.search(name):
            (folder / name).symlink_to(path)


def build_corpus(book: str) -> str:
    """The novel alone, each paragraph punctuated as some printer would."""
    parts = re.split(r"\*\*\* (?:START|END) OF TH\w+ PROJECT GUTENBERG EBOOK.*", book)
    if len(parts) != 3:
        sys.exit("error: the text lacks Project Gutenberg's START and END lines")
    rng = Random(0)
    paragraphs = []
    for paragraph in parts[1].split("\n\n"):
        if "Gutenberg" in paragraph or paragraph.lstrip().startswith(("CHAPTER", "BOOK")):
            continue
        # The translators mark the stress in every Russian name.
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", paragraph))
        text = text.translate(rng.choice(QUOTES)).replace("—", rng.choice(DASHES))
        if rng.random() < 0.12:
            text = with_accents(rng, text)
        paragraphs.append(" ".join(text.split()))
    return "\n".join(filter(None, paragraphs))


def with_accents(rng: Random, text: str) -> str:
    forms: dict[str, str] = {}
    for letter in rng.choice(ACCENTED):
        plain = PLAIN_LETTER.get(letter) or unicodedata.normalize("NFD", letter)[0]
        forms[plain] = forms.get(plain, "") + letter
    forms |= {plain.upper(): some.replace("ß", "s").upper() for plain, some in forms.items()}
    return "".join(rng.choice(forms[s]) if s in forms and rng.random() < 0.2 else s for s in text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("text", type=Path, help="War and Peace, from Project Gutenberg")
    parser.add_argument("overrides", nargs="*", help="such as minutes=60 or resume=true")
    parser.add_argument("--inputs", type=Path, default=Path("runs/starter-inputs"))
    parser.add_argument("--no-train", action="store_true", help="only prepare the inputs")
    args = parser.parse_intermixed_args()

    text = build_corpus(args.text.read_text(encoding="utf-8"))
    fonts, corpus = args.inputs / "starter-fonts", args.inputs / "starter-corpus.txt"
    install_fonts(fonts)
    corpus.write_text(text, encoding="utf-8")
    if args.no_train:
        return
    sources = [f"dataset.synth.fonts='{fonts}'", f"dataset.synth.corpus='{corpus}'"]
    train = [sys.executable, "-m", "crnn.train", "+experiment=starter"]
    os.execv(sys.executable, [*train, *sources, *args.overrides])


if __name__ == "__main__":
    main()
