"""Runs crnn in an environment that links to the libraries of the light install, and no others."""

import os
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import crnn.ext
from tests.pages.typeset import two_columns

ROOT = Path(__file__).parents[2]
LISTED = (ROOT / "scripts" / "requirements-reading.txt").read_text("utf-8").splitlines()[1:]


def with_dependencies(requirements, found):
    for requirement in map(Requirement, requirements):
        name = canonicalize_name(requirement.name)
        if name not in found and (
            not requirement.marker or requirement.marker.evaluate({"extra": ""})
        ):
            found[name] = metadata.distribution(name)
            with_dependencies(found[name].requires or [], found)
    return found


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    site, folder = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("work")
    for each in with_dependencies(LISTED, {}).values():
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(each.locate_file(top))
    # crnn's own record, and its compiled modules, which an editable install keeps apart.
    (site / "crnn-0.dist-info").mkdir()
    (site / "crnn-0.dist-info" / "METADATA").write_text("Name: crnn\nVersion: 0\n")
    (site / "crnn").mkdir()
    (site / "crnn" / "ext").symlink_to(Path(crnn.ext.load("_search").__file__).parent)
    page, _ = two_columns()
    page.save(folder / "page.png")
    page.save(folder / "scan.pdf", resolution=150)
    environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{site}"}

    def run(*words):
        command = [sys.executable, "-S", *map(str, words)]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


def test_the_list_repeats_the_projects_own_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(LISTED) < set(project["dependencies"])


def test_reading_needs_nothing_else(light):
    samples = ROOT / "data" / "samples"
    commands = [
        ["predict", "page.png", "scan.pdf", "--draw", "drawn"],
        *(f"predict scan.pdf --format {kind} -o {kind}/".split() for kind in ("page", "alto")),
        *(f"predict scan.pdf -o out.{kind}".split() for kind in ("pdf", "hocr", "jsonl", "csv")),
        ["predict", "page.png", "--model", ROOT / "tests/stored/format-1"],
        ["lm", samples, "-o", "a.arpa"],
        ["evaluate", samples, "--lm", "a.arpa", "--report", "errors.html"],
        ["audit", samples, "--report", "audit.html"],
        *([*name.split(), samples] for name in ("align", "data list", "data check")),
        ["tune", samples, "--lm", "a.arpa"],
        ["data", "pack", samples, "-o", "packed"],
        ["data", "cut", "scan.pdf", "-o", "cut"],
        ["doctor"],
    ]
    commands = [list(map(str, command)) for command in commands]
    code = "import crnn.browser.server, crnn.cli.main as cli\n"
    run = light("-c", code + f"for each in {commands}: assert cli.main(each) == 0, each")
    assert run.returncode == 0, run.stderr
    assert "scan.pdf#1#l2\tThe morning ferry" in run.stdout
    assert "light install" in run.stdout


@pytest.mark.parametrize(
    "command",
    [
        "crnn.train +experiment=quickstart",
        "crnn export -o a.onnx",
        "crnn import page.png -o a.safetensors",
        "crnn synth -o rendered",
        "crnn predict page.png --device cuda",
        "crnn predict page.png --model {}/tests/stored/format-1/last.ckpt",
        "crnn data preview {}/data/samples -o preview.png",
    ],
    ids=lambda command: " ".join(command.split()[:2]),
)
def test_a_command_that_needs_more_says_how_to_get_it(light, command):
    run = light("-m", *(word.format(ROOT) for word in command.split()))
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1), run.stderr
    assert "pip install" in run.stderr


@pytest.mark.parametrize("name", ["fit", "ctc_loss"])
def test_so_does_python(light, name):
    assert "pip install ." in light("-c", f"import crnn; crnn.{name}()").stderr.splitlines()[-1]
