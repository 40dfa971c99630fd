"""Every command that writes, against every kind of file that may be in its way."""

import gzip
import os
import random
import shlex
import shutil
from pathlib import Path

import pytest
import torch

from crnn.cli.main import main
from tests.cli.test_import import Foreign
from tests.data.files import page_xml, write
from tests.painted import write_lines
from tests.painted_pages import stacked, write_pdf
from tests.training.runs import QUICK, train

READ = "--model model.safetensors --threads 1"
# name: the command, what it is given for {out}, and the file that it then writes.
WRITERS = {
    "tsv": (f"predict lines {READ} --format tsv -o {{out}}", "o.tsv", None),
    "csv": (f"predict lines {READ} --format csv -o {{out}}", "o.csv", None),
    "jsonl": (f"predict lines {READ} --format jsonl -o {{out}}", "o.jsonl", None),
    "txt": (f"predict lines {READ} -o {{out}}/", "o", "o/a.txt"),
    "page": (f"predict pages {READ} --format page -o {{out}}/", "o", "o/p.xml"),
    "page filled in": (f"predict pages {READ} --format xml -o {{out}}", "o.xml", None),
    "alto": (f"predict pages {READ} --format alto -o {{out}}", "o.xml", None),
    "hocr": (f"predict pages {READ} --format hocr -o {{out}}", "o.html", None),
    "pdf": (f"predict pages {READ} --format pdf -o {{out}}", "o.pdf", None),
    "drawing": (f"predict pages {READ} --draw {{out}}", "o", "o/p.lines.png"),
    "evaluation": (f"evaluate lines {READ} --report {{out}}", "o.html", None),
    "audit": (f"audit lines {READ} --report {{out}}", "o.html", None),
    "arpa": ("lm lines -o {out}", "o.arpa", None),
    "arpa packed": ("lm lines -o {out}", "o.arpa.gz", None),
    "preview": ("data preview lines --augment none -o {out}", "o.png", None),
    "onnx": ("export --model model.safetensors -o {out}", "o.onnx", None),
    "import": ("import crnn.pth -o {out}", "o.safetensors", None),
    "pack": ("data pack lines -o {out}", "o", "o/data.mdb"),
    "synth": ("synth -n 1 --pattern a -o {out}", "o", "o/000000.gt.txt"),
    "cut": (f"data cut pages {READ} -o {{out}}", "o", "o/p_0001.gt.txt"),
    "cut image": (f"data cut pages {READ} -o {{out}}", "o", "o/p_0001.png"),
}
NEVER_REPLACED = ("import", "pack", "synth", "cut")
ARPA = "\\data\\\nngram 1=3\n\n\\1-grams:\n-1\t<unk>\n0\t<s>\n-1\t</s>\n\n\\end\\\n"
USERS_FILES = {
    "labels.tsv": "lines/a.png\tab\n",
    "scores.tsv": "lines/a.png\tab\t0.5000\nlines/b.png\tmended\n",
    "labels.csv": "path,text\nlines/a.png,ab\n",
    "labels.jsonl": '{"path":"lines/a.png","text":"ab"}\n',
    "words.txt": "ab",
    "notes.html": "<!doctype html><title>Evaluation</title>",
    "kenlm.arpa": ARPA,
    "kenlm.arpa.gz": gzip.compress(ARPA.encode()),
    "other.onnx": b"\x08\x08\x12\x07pytorch",
    "run/config.yaml": "seed: 0\n",
}


def run(name, out=None, *more):
    command, usual, _ = WRITERS[name]
    return main([*shlex.split(command.format(out=shlex.quote(str(out or usual)))), *more])


def target_of(name):
    return Path(WRITERS[name][2] or WRITERS[name][1])


def clear():
    shutil.rmtree("o", ignore_errors=True)
    for path in Path().glob("o.*"):
        path.unlink()


def versions():
    """A file that was written to, or replaced, has another."""
    files = {path: path.stat() for path in Path().rglob("*") if path.is_file()}
    return {path: (at.st_ino, at.st_size, at.st_mtime_ns) for path, at in files.items()}


@pytest.fixture(scope="module")
def existing(tmp_path_factory, painted):
    """Each file, with the kind of output that it is, or None for a user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("work"))
        shutil.copy(painted, "model.safetensors")
        write_lines(Path("lines"), {"a.png": ("ab", "ac")})
        page = stacked(["ab", "cd"])
        write(Path(), USERS_FILES | {"pages/p.xml": page_xml("p.png", ["one", "two"], page.size)})
        page.save("pages/p.png")
        write_pdf("scan.pdf", [page])
        torch.save(Foreign(hidden=1).state_dict(), "crnn.pth")
        kinds = dict.fromkeys(versions())
        for name in WRITERS:
            assert run(name) == 0, name
            kept = Path("earlier", name, target_of(name).name)
            write(Path(), {kept: target_of(name).read_bytes()})
            kinds[kept] = name.split()[0]
            clear()
        for name, old in (("page", b">ab<"), ("hocr", b">ab<"), ("pdf", b"%%EOF")):
            original = Path("earlier", name, target_of(name).name)
            write(Path(), {f"edited/{name}": original.read_bytes().replace(old, old + b" ")})
            kinds[Path("edited", name)] = None
        yield kinds


@pytest.mark.parametrize("name", WRITERS)
def test_only_an_earlier_output_of_the_same_kind_is_replaced(existing, name):
    rng, own_kind = random.Random(name), name.split()[0]
    for source, kind in existing.items():
        clear()
        ways = [shutil.copy, os.link, os.symlink, *[None] * (not WRITERS[name][2])]
        way = rng.choice(ways[:1] if kind == own_kind else ways)
        target = target_of(name) if way else source
        if way:
            target.parent.mkdir(exist_ok=True)
            way(source.absolute(), target)
        target.chmod(mode := rng.choice([0o600, 0o664]))
        before = versions()
        status = run(name, None if way else source)
        after = versions()
        changed = {path for path in before if after.get(path) != before[path]}
        if kind == own_kind and kind not in NEVER_REPLACED:
            assert (status, changed - {target}) == (0, set()), source
        else:
            assert not changed, source
            assert status or own_kind == "cut", source
        assert target.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.startswith("cut")])
def test_force_replaces_a_users_file(existing, name):
    clear()
    write(Path(), {target_of(name): "mine"})
    assert run(name, None, "--force") == 0
    assert target_of(name).read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("tsv", f"evaluate lines {READ} --corrections o.tsv --report o.tsv"),
        ("tsv", f"predict lines {READ} --lexicon o.tsv -o o.tsv"),
        ("tsv", f"predict words.txt {READ} -o o.tsv"),
        ("csv", f"predict words.txt {READ} -o o.csv --resume"),
        ("arpa", "lm o.arpa -o o.arpa"),
        ("arpa", "lm lines --order 99 -o o.arpa"),
        ("pdf", f"predict o.pdf {READ} -o o.pdf"),
        ("pdf", f"predict words.txt {READ} -o o.pdf"),
        ("page filled in", f"predict o.xml {READ} -o o.xml"),
        ("onnx", "export --model o.onnx -o o.onnx"),
        ("audit", f"audit scan.pdf {READ} --report o.html"),
    ],
)
def test_an_earlier_output_outlasts_being_an_input_or_a_failure(existing, name, command):
    clear()
    assert run(name) == 0
    before = versions()
    assert main(command.split()) != 0
    assert versions() == before


@pytest.mark.parametrize("model", ["o", "o/model.safetensors", "model.safetensors"])
def test_a_runs_model_is_kept_from_export_and_from_training(existing, model):
    clear()
    assert run("onnx", "o/model.onnx") == 0
    shutil.copy("model.safetensors", "o")
    before = versions()
    assert main(["export", "--model", model, "-o", "o/model.onnx"]) == 2
    assert train("dataset.train=lines", "out=o", "trainer.max_steps=1", *QUICK) == 2
    assert before.items() <= versions().items()
