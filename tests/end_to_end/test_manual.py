"""Runs the commands that the manual and each `--help` show, on files with the names they use."""

import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch

from crnn.cli.main import COMMANDS
from tests.cli.test_import import Foreign
from tests.data.files import write
from tests.end_to_end import results
from tests.training.runs import train, write_words

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = ["trainer.max_steps=1", "dataset.val_limit=4"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def commands(page):
    """Those with an ellipsis are outlines."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if re.match("(python -m )?crnn", line) and "..." not in line]


def run(line):
    """The command must succeed, and give the result that it is shown for."""
    words = shlex.split(line.partition(" > ")[0], comments=True)
    if words[0] == "crnn":
        results.check(words[1:], results.output_of(*words[1:]))
        return
    if "out=runs/mine" in words and "resume=true" not in words:
        shutil.rmtree("runs/mine", ignore_errors=True)
    batch = "batch_crops=1" if "+experiment=finder" in words else "batch_columns=512"
    assert train(*words[3:], *SHORT, batch) == 0, line
    results.check_training(words[3:])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_words(folder / "lines/train", 8)
    write_words(folder / "lines/val", 4, seed=1)
    write(
        folder, {"corrections.tsv": "000.png\t12\n", "novel.txt": "Some words to cut lines from."}
    )
    results.write_scans(folder)
    torch.save(Foreign(hidden=8).state_dict(), folder / "crnn.pth")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("python -m crnn.train dataset.train=lines/train out=runs/mine")
        run("crnn data pack lines/train -o more.lmdb")
        run("crnn lm lines/train -o labels.arpa")
    return folder


@pytest.fixture
def workplace(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setattr("webbrowser.open", lambda address: True)
    monkeypatch.setattr("crnn.browser.server.editor", results.editor_with_a_typist)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_give_their_results(page, workplace):
    for line in commands(page):
        run(line)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_the_help_gives_its_result(name, workplace):
    example = importlib.import_module(f"crnn.cli.{COMMANDS[name][0]}").EXAMPLE
    run(example.replace("system", "builtin").replace("500", "5"))


@pytest.mark.parametrize(
    ("page", "name"), [("loss", "loss"), ("warp-ctc", "cost"), ("decoding", "reading")]
)
def test_the_python_examples_run(page, name):
    names = {}
    exec(blocks(ROOT / "docs" / f"{page}.md", "python")[0], names)
    assert name in names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
