import os

import pytest

from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from crnn.data.pack import pack
from crnn.errors import CrnnError
from tests.data.files import listed, page_xml, write, write_pairs

SAID = 'say "hi", now'


@pytest.fixture
def lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_pairs(tmp_path / "lines", {"a": "old", "sub/b": "kept"})


def corrected(*paths, rows, name="fixes.tsv"):
    folder = write(paths[0].parent, {name: rows})
    return [text for _, text in listed(*paths, corrections=folder / name)]


@pytest.mark.parametrize(
    "rows",
    [
        f"a.png\t{SAID}\n",
        'a.png\t"say ""hi"", now"\r\n',
        '"a.png"\t"say ""hi"", now"\n',
        'id,label\na.png,"say ""hi"", now"\n',
        'Text;Image\n"say ""hi"", now";A.PNG\n;\n',
        f"My corrections\n\nBild\tInhalt\na\t{SAID}\n",
        f"a.png\tfirst\nlines/a.png\tsecond\na.png\t{SAID}\n",
        f"a.png\tfirst\n./lines/a.png\t{SAID}\n",
        f"lines/a.png\t{SAID}\t0.9000\nlines/sub/b.png\tkept\t1.0000\n",
        '{"path":"lines/a.png","text":"say \\"hi\\", now"}\n',
    ],
)
def test_a_list_in_any_form(lines, rows):
    assert corrected(lines, rows=rows) == [SAID, "kept"]


def test_data_list_is_read_back_as_corrections_and_as_labels(lines, capfdbinary):
    labels = ["a\tb", "C:\\temp\\new", '"q"', '"a ""b"""', "two\nlines", "x"]
    names = [*"cdefg", os.fsdecode(b"h\xe9\t")]
    expected = listed(write_pairs(lines, dict(zip(names, labels, strict=True))))
    assert main(["data", "list", str(lines)]) == 0
    rows = capfdbinary.readouterr().out
    write_pairs(lines, dict.fromkeys(names, "changed"))
    assert corrected(lines, rows=rows) == [text for _, text in expected]
    assert listed(write(lines, {"all.tsv": rows}) / "all.tsv") == expected


def test_a_spelled_tab_is_one_only_where_the_label_had_one(lines):
    write_pairs(lines, {"a": "x\ty"})
    rows = "a.png\tx\\tz\t0.5000\nsub/b.png\tC:\\temp\t0.5000\n"
    assert corrected(lines, rows=rows) == ["x\tz", "C:\\temp"]


@pytest.mark.parametrize("name", ["p.png#l1", "p.xml#l1", "pages/p.xml#l1", "pages/p.png#l1"])
def test_a_line_of_a_page_goes_by_its_image_or_its_xml(lines, name):
    pages = write(lines.parent / "pages", {"p.png": None, "p.xml": page_xml("p.png", "ab")})
    assert corrected(pages, rows=f"{name}\tnew\t0.5000\n") == ["new", "b"]


def test_namesakes_in_packed_databases_get_ids_of_their_own(tmp_path):
    for name in "xy":
        folder = write_pairs(tmp_path / f"{name}-lines", {"1": name, name: "only"})
        pack(read_dataset(folder), tmp_path / name)
    both = tmp_path / "x", tmp_path / "y"
    ids = [name for name, _ in listed(*both)]
    assert len(set(ids)) == 4
    assert corrected(*both, rows=f"{ids[2]}\tnew\nx.png\tmended\n") == [
        "x",
        "mended",
        "new",
        "only",
    ]
    with pytest.raises(CrnnError, match=r"could be x/data\.mdb#1\.png or y/"):
        corrected(*both, rows="1.png\tnew\n")


def test_a_row_for_a_skipped_sample_is_counted(lines):
    write(lines.parent, {"lines/c.png": None, "fixes.tsv": "lines/c.png\tnew\n"})
    assert (
        "no effect: 1, first at fixes.tsv:1"
        in read_dataset(lines, corrections="fixes.tsv").notes[0]
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png\tx\nsub/b.png y\n", r"fixes\.tsv:2 is malformed"),
        ("a.pgn\tx\na.png\ty\n", r"fixes\.tsv:1: the dataset has no sample 'a\.pgn'"),
        ("other\tx\n", "has no sample 'other'"),
        ("a.png\té".encode("cp1252"), r"fixes\.tsv:1 is not utf-8 text; save it as UTF-8"),
    ],
)
def test_refusals_give_the_cause(lines, rows, cause):
    with pytest.raises(CrnnError, match=cause):
        corrected(lines, rows=rows)
