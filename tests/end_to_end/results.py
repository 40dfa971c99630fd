"""What each command of the manual must have done, judged from its words, output and files."""

import contextlib
import csv
import io
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import jiwer
import pypdfium2
import pytest
from lxml import etree
from PIL import Image

import crnn
from crnn.browser.server import editor
from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from crnn.data.overlap import count_trained
from crnn.decoding.language_model import LanguageModel
from tests.data.files import page_xml

SAMPLES = sorted((Path(__file__).parents[2] / "data/samples").glob("*.png"))[:6]
TEXTS = [path.with_suffix(".gt.txt").read_text(encoding="utf-8").strip() for path in SAMPLES]


def write_scans(folder):
    """One page of `TEXTS`, in each form that the manual names."""
    page = Image.new("L", (1300, 80 * len(SAMPLES)), 255)
    for row, path in enumerate(SAMPLES):
        page.paste(Image.open(path), (60, 80 * row + 13))
    for name in ("scans", "letters", "pages", "edition"):
        (folder / name).mkdir()
        page.save(folder / name / "scan.png")
    page.point(lambda level: 0.9 * level).save(folder / "pages/grey.png")
    for name in ("scan", "grey"):
        (folder / f"pages/{name}.xml").write_text(page_xml(f"{name}.png", TEXTS, page.size))
    (folder / "edition/scan.txt").write_text(" ".join(TEXTS))
    page.save(folder / "report.pdf", resolution=200, quality=95)
    shutil.copy(folder / "scans/scan.png", folder)


def editor_with_a_typist(listener, folder, queue, *rest):
    """Confirms each line with its true text, and then stops."""
    server, address = made = editor(listener, folder, queue, *rest)

    def type_all():
        client, url = server.app.test_client(), urlsplit(address)
        for number, (_, line) in enumerate(queue):
            text = min(TEXTS, key=lambda text: jiwer.cer(text, line.guess or "?"))
            decision = {"state": "confirmed", "text": text, "seen": folder.label(line)}
            path = f"http://{url.netloc}/lines/{number}?{url.query}"
            assert client.post(path, json=decision).status_code == 200
        server.server_close()

    server.serve_forever = type_all
    return made


def output_of(*words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(list(map(str, words))) == 0, words
    return output.getvalue()


def option(words, name, default=None):
    return words[words.index(name) + 1] if name in words else default


def labels(path, corrections=None):
    return [sample.text for sample in read_dataset(path, corrections=corrections)]


def readings(model, path):
    images = [sample.image.open() for sample in read_dataset(path)]
    return [" ".join(each.text.split()) for each in crnn.load(model).read(images)]


def check(words, printed):
    name = words[1] if words[0] == "data" else words[0]
    CHECKS[name](words[words.index(name) + 1 :], printed)


def check_training(settings):
    given = dict(setting.split("=", 1) for setting in settings)
    newest = max(Path().glob("runs/**/summary.json"), key=lambda path: path.stat().st_mtime_ns)
    run = Path(given.get("out", newest.parent))
    summary = json.loads((run / "summary.json").read_text())
    if given.get("+experiment") != "finder":
        with (run / "validation.tsv").open(encoding="utf-8") as file:
            rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]
        truth, read = [row[1] for row in rows], [row[2] for row in rows]
        assert summary["cer"] == pytest.approx(jiwer.cer(truth, read), abs=1e-3)


def _predict(words, printed):
    output = Path(option(words, "-o", "-"))
    files = sorted(output.rglob("[!.]*.*")) if output.is_dir() else [output] * output.is_file()
    text = " ".join(map(_text_of, files)) if files else printed
    if option(words, "--model", "starter") == "starter" and "--min-confidence" not in words:
        assert "the bridge was built in 1874" in " ".join(text.lower().split())
    else:  # A model of one step reads nothing, but each line still has its place.
        assert files or len(printed.splitlines()) >= len(TEXTS)


def _text_of(path):
    if path.suffix == ".pdf":
        return " ".join(
            page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)
        )
    if path.suffix in (".xml", ".hocr", ".html"):
        return " ".join(etree.parse(path).xpath("//text() | //@CONTENT"))
    return path.read_text(encoding="utf-8")


def _evaluate(words, printed):
    model, cer = option(words, "--model", "starter"), re.search(r"CER +([\d.]+)%", printed)[1]
    assert not count_trained(model, read_dataset(words[0])), "the score is of lines it has learned"
    if "--find-lines" in words and model == "starter":
        assert float(cer) < 3
    if set(words[1::2]) <= {"--model", "--report"}:
        expected = jiwer.cer(labels(words[0]), readings(model, words[0]))
        assert float(cer) == pytest.approx(100 * expected, abs=0.01)
    if report := option(words, "--report"):
        assert f"<b>{cer}%</b>" in Path(report).read_text(encoding="utf-8")


def _audit(words, printed):
    truth = labels(words[0], option(words, "--corrections"))
    pairs = zip(truth, readings(option(words, "--model", "starter"), words[0]), strict=True)
    rows = [tuple(row.split("\t")[1:3]) for row in printed.splitlines()]
    assert sorted(rows) == sorted(pair for pair in pairs if pair[0] != pair[1])


def _align(words, printed):
    assert [json.loads(row)["text"] for row in printed.splitlines()] == labels(words[0])


def _list(words, printed):
    assert [row.split("\t")[1] for row in printed.splitlines()] == labels(words[0])


def _check(words, printed):
    assert f"usable samples: {len(labels(words[0]))}\nunusable samples: 0" in printed


def _pack(words, printed):
    assert labels(option(words, "-o")) == labels(words[0], option(words, "--corrections"))


def _cut(words, printed):
    assert set(TEXTS) <= set(labels(option(words, "-o")))


def _lm(words, printed):
    model, known = LanguageModel(option(words, "-o")), labels(words[0])[0]
    assert model.score(list(known)) > model.score(["§"] * len(known))


def _tune(words, printed):
    assert re.fullmatch(r"--lm-weight [\d.]+ --insertion-bonus -?[\d.]+\n", printed)


def _synth(words, printed):
    assert len(labels(option(words, "-o"))) == int(option(words, "--count"))


def _export(words, printed):
    original, copy = crnn.load(option(words, "--model", "starter")), crnn.load(option(words, "-o"))
    assert copy.spec.alphabet == original.spec.alphabet
    ours, theirs = (each.read(SAMPLES[0])[0].score for each in (copy, original))
    assert ours == pytest.approx(theirs, rel=0.2, abs=1)


def _import(words, printed):
    assert crnn.load(option(words, "-o")).spec.alphabet == crnn.Alphabet.named("alnum")


def _doctor(words, printed):
    assert "torch" in printed


CHECKS = {
    "predict": _predict,
    "evaluate": _evaluate,
    "audit": _audit,
    "align": _align,
    "list": _list,
    "check": _check,
    "pack": _pack,
    "cut": _cut,
    "transcribe": _cut,
    "lm": _lm,
    "tune": _tune,
    "synth": _synth,
    "export": _export,
    "import": _import,
    "doctor": _doctor,
}
