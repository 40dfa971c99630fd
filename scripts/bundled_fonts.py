"""The fonts in which the bundled models' synthetic lines are set."""

import fnmatch
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from fontTools.ttLib import TTFont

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

# Families of Google Fonts. Debian has few old presses and typewriters, and fewer hands.
TYPEFACES = """archivo-narrow baskervville bentham besley bitter crimson-text cutive cutive-mono
    frank-ruhl-libre gelasio gfs-didot ibarra-real-nova im-fell-double-pica im-fell-dw-pica
    im-fell-english im-fell-french-canon im-fell-great-primer jost lekton libertinus-mono
    libre-baskerville libre-bodoni libre-caslon-text libre-franklin lora merriweather montserrat
    news-cycle newsreader nunito oranienbaum oswald poppins pt-serif radley rosarivo
    sorts-mill-goudy source-sans-3 source-serif-4 special-elite spectral stix-two-text
    unifrakturmaguntia xanh-mono"""
UNJOINED = """annie-use-your-telescope architects-daughter bad-script caveat-brush chilanka
    coming-soon covered-by-your-grace crafty-girls dekko delius edu-nsw-act-hand-pre edu-sa-hand
    edu-vic-wa-nt-hand fuzzy-bubbles gaegu gamja-flower give-you-glory gloria-hallelujah gochi-hand
    grape-nuts handlee hi-melody indie-flower just-me-again-down-here kalam kavivanar
    liu-jian-mao-cao long-cang loved-by-the-king mali mansalva mynerve nanum-brush-script neucha
    nothing-you-could-do over-the-rainbow patrick-hand playpen-sans reenie-beanie rock-salt
    schoolbell sedgwick-ave shadows-into-light shadows-into-light-two short-stack slackside-one
    solitreo square-peg sue-ellen-francisco sunshiney swanky-and-moo-moo the-girl-next-door
    twinkle-star waiting-for-the-sunrise walter-turncoat yomogi zhi-mang-xing"""
JOINED = """alex-brush allison allura babylonica beth-ellen bilbo birthstone bonheur-royale borel
    calligraffitti caramel cedarville-cursive charmonman comforter corinthia damion
    dawning-of-a-new-day edu-nsw-act-cursive ephesis estonia euphoria-script fuggles grechen-fuemen
    herr-von-muellerhoff homemade-apple hurricane island-moments kolker-brush la-belle-aurore
    league-script licorice marck-script meddon meie-script meow-script montez moon-dance mr-bedfort
    mr-dafoe mr-de-haviland mrs-saint-delafield ms-madi oooh-baby parisienne pinyon-script qwigley
    qwitcher-grypen rouge-script ruthie sacramento satisfy send-flowers smooch style-script
    the-nautigal vibur vujahday-script waterfall whisper windsong yellowtail zeyada"""
SCHOOLS = """at be-wal br ca cu cz de-sas dk-loopet es fr-moderne fr-trad hu ie it-trad nl pl
    us-trad"""
HANDS = " ".join((UNJOINED, JOINED, *(f"playwrite-{country}" for country in SCHOOLS.split())))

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


def add_google_fonts(names: str, folder: Path) -> Path:
    """Write into `folder` each family's regular and italic, from npm's `@fontsource/NAME`."""
    families = names.split()
    with tempfile.TemporaryDirectory() as scratch:
        fetch = ["npm", "pack", "--ignore-scripts", "--loglevel=error"]
        fetch += [f"@fontsource/{family}" for family in families]
        archives = subprocess.check_output(fetch, cwd=scratch, text=True).split()
        for family, archive in zip(families, archives, strict=True):
            with tarfile.open(Path(scratch, archive)) as package:
                faces = fnmatch.filter(package.getnames(), f"*/{family}-latin-400-*.woff")
                if not faces:
                    sys.exit(f"error: {archive} has no regular Latin face")
                for face in faces:
                    font = TTFont(package.extractfile(face))
                    font.flavor = None
                    font.save(folder / f"{Path(face).stem}.ttf")
    return folder
