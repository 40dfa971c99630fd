"""Installs crnn in new environments outside the checkout, then trains and reads a page in each.

    python scripts/check_install.py [light] [wheel] [sdist] [git]

The default is all four. All are made from the last commit. `light` only reads, and must stay under
400 MB; each of the others takes 6 GB until it has passed.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KINDS = ("light", "wheel", "sdist", "git")
LIGHT_MEGABYTES = 400
PAGE = """
from PIL import Image, ImageDraw, ImageFont
page = Image.new("L", (900, 1200), 255)
for row, place in enumerate(["harbour", "island", "lighthouse"]):
    text = f"The morning ferry leaves the {place} at seven."
    ImageDraw.Draw(page).text((80, 100 + 50 * row), text, 0, ImageFont.load_default(32))
page.save("page.pdf", resolution=100)
"""


def run(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def environment(folder: Path, *installs: list[str | Path]) -> Path:
    """Its Python, which is to be run with -I so that it sees no checkout."""
    run(sys.executable, "-I", "-m", "venv", folder, cwd=folder.parent)
    python = folder / "bin" / "python"
    for arguments in installs:
        run(python, "-I", "-m", "pip", "install", *arguments, cwd=folder)
    return python


def build(source: Path, scratch: Path) -> tuple[Path, Path]:
    """An sdist, and the wheel that is built from it. Each must hold every file of the package."""
    python = environment(scratch / "builder", ["build"])
    run(python, "-I", "-m", "build", "--outdir", scratch, source, cwd=scratch)
    sdist, wheel = next(scratch.glob("*.tar.gz")), next(scratch.glob("*.whl"))
    with tarfile.open(sdist) as tar, zipfile.ZipFile(wheel) as archive:
        in_sdist = {name.partition("/")[2] for name in tar.getnames()}
        in_wheel = {
            name.replace("crnn/configs/", "configs/").replace("warpctc_", "crnn/ext/warpctc_")
            for name in archive.namelist()
        }
    needed = set(run("git", "ls-files", "crnn", "configs", cwd=source).splitlines())
    if missing := needed - (in_sdist & in_wheel):
        sys.exit(f"missing from the sdist or the wheel: {sorted(missing)}")
    return sdist, wheel


def check(kind: str, folder: Path, installs: list[list[str | Path]]) -> None:
    python = [environment(folder, *installs), "-I"]
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    if kind == "light" and megabytes > LIGHT_MEGABYTES:
        sys.exit(f"the light install takes {megabytes:.0f} MB")
    run(*python, "-c", PAGE, cwd=folder)
    crnn, model = [*python, folder / "bin" / "crnn"], "starter"
    if kind != "light":
        settings = "dataset.train=lines", "trainer.max_steps=5", f"out={(model := 'run')}"
        run(*crnn, "synth", "-o", "lines", "--count", "40", cwd=folder)
        run(*python, "-m", "crnn.train", "+experiment=lines", *settings, cwd=folder)
    run(*crnn, "doctor", cwd=folder)
    run(*crnn, "predict", "page.pdf", "--model", model, "-o", "searchable.pdf", cwd=folder)
    rows = run(*crnn, "predict", "page.pdf", "--model", model, cwd=folder)
    if rows.count("ferry leaves") != 3:
        sys.exit(f"{kind} misread the page:\n{rows}")
    print(f"{kind}: passed, {megabytes:,.0f} MB", flush=True)
    shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    kinds = parser.parse_args().kinds or KINDS
    if not set(kinds) <= set(KINDS):
        parser.error(f"the kinds are {', '.join(KINDS)}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run("git", "clone", ROOT, source := scratch / "source", cwd=scratch)
        sdist, wheel = build(source, scratch)
        installs = {
            "light": [["-r", source / "scripts/requirements-reading.txt"], ["--no-deps", wheel]],
            "wheel": [[wheel]],
            "sdist": [[sdist]],
            "git": [[f"git+{source.as_uri()}"]],
        }
        for kind in kinds:
            check(kind, scratch / kind, installs[kind])


if __name__ == "__main__":
    main()
