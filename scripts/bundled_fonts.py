"""The Debian fonts in which the bundled models' synthetic lines are set."""

import os
import re
import shutil
import subprocess
from pathlib import Path

SERIF = """adf-accanthis adf-baskervald adf-berenis adf-romande adf-tribun averia-serif-gwf cardo
    century-catalogue crosextra-caladea ebgaramond fanwood goudybookletter lindenhill
    linuxlibertine oldstandard prociono quattrocento roboto-slab sil-charis sil-gentiumplus
    vollkorn junicode"""
SANS = """adf-gillius cabin cantarell clear-sans crosextra-carlito inter lato league-spartan
    open-sans roboto-unhinted routed-gothic"""
TYPEWRITER = """compagnon courier-prime gnutypewriter hosny-thabit ocr-b tlwg-typewriter-otf
    tlwg-typist-otf"""
TERMINAL = "dotgothic16 hack inconsolata jetbrains-mono noto-mono oxygen"
BLACKLETTER = "blankenburg gamaliel katex"
OF_SEVERAL_KINDS = "cmu dejavu-core dejavu-extra freefont-otf go liberation2 paratype texgyre"
PRINT = " ".join((SERIF, SANS, TYPEWRITER, TERMINAL, BLACKLETTER, OF_SEVERAL_KINDS))
TILL = f"""{SANS} {TERMINAL} 3270 anonymous-pro courier-prime dejavu-core ipafont-gothic
    liberation2 mononoki ocr-b terminus texgyre unifont vlgothic"""
HANDWRITING = """breip bwht comic-neue dancingscript dkg-handwriting ecolier-court femkeklaver
    havana humor-sans kaushanscript kiloji klee kristi leckerli-one levien-typoscript lobster
    rufscript seto sjfonts yusei-magic"""
OTHER_SCRIPTS = "noto-core sil-scheherazade wqy-microhei"

UNLIKE_PRINT = re.compile(
    r"Math|Initials|Smallcaps|StyleStd|Script|Hairline|Thin|ExtraLight|_[IK]\.|OCRB[EFLSX]"
    r"|Compagnon-(Bold|Italic)|KaTeX_(?!Fraktur|Typewriter)|Prime (Code|Sans)"
    r"|Junicode.*[A-Z]\w+[A-Z]"
    r"|(Tlwg|Thabit|Mono|cursor|Prime).*(Oblique|[Ii]talic)|cmun(bto|btx|it|st|tx)\."
)


def install(packages: list[str]) -> list[Path]:
    """Install those that are missing, and list the files of all."""
    listing = ["dpkg", "--listfiles", *packages]
    if subprocess.run(listing, capture_output=True, check=False).returncode:
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *packages], check=True)
    return list(map(Path, subprocess.check_output(listing, text=True).splitlines()))


def gather_fonts(names: str, folder: Path, unwanted: re.Pattern[str] | None = None) -> Path:
    """Link into `folder` the fonts of the packages `fonts-NAME`."""
    paths = install([f"fonts-{name}" for name in names.split()])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, path in {path.name: path for path in paths}.items():
        if path.suffix in (".ttf", ".otf") and not (unwanted and unwanted.search(name)):
            (folder / name).symlink_to(path)
    return folder
