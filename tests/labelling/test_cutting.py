from pathlib import Path

import pytest
from msgspec.structs import replace

from crnn.alphabet import Alphabet
from crnn.cli.main import main
from crnn.labelling.folder import LineFolder
from crnn.labelling.priority import most_instructive_first
from crnn.weights import write_weights
from tests.data.files import listed, page_xml, write
from tests.painted import SYMBOLS, paint, painted_model, write_lines
from tests.painted_pages import painted_page, stacked, write_pdf

LINES = ["the first line here", "and a second one", "not in the text"]


@pytest.fixture
def cut(painted, finder_calls, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()

    def run(*words, output="cut"):
        status = main(["data", "cut", "-o", output, "--model", painted, *words])
        return status, capsys.readouterr().err

    return run


def guesses():
    return [
        line.guess
        for _, line in sorted(LineFolder(Path("cut")).entries(), key=lambda e: e.line.file)
    ]


def test_only_known_text_becomes_a_label(cut, painted):
    painted_page(LINES).save("scans/a.png")
    assert main(["predict", "scans", "-o", "scans/", "--model", painted]) == 0
    assert cut("scans")[0] == 0
    assert (len(list(Path("cut").glob("*.png"))), list(Path("cut").glob("*.txt"))) == (3, [])
    Path("scans/a.txt").write_text("The first line hère and a second one.")
    status, err = cut("./scans/a.png")
    assert (status, guesses()) == (0, LINES)
    assert "a_0003.png: not in the text" in err
    assert listed("cut") == [
        ("a_0001.png", "The first line hère"),
        ("a_0002.png", "and a second one."),
    ]


def test_xml_gives_its_text_and_a_typed_label_is_kept(cut):
    (page := stacked(["ab", "cd"])).save("scans/p.png")
    write(Path("scans"), {"p.xml": page_xml("p.png", ["one", None], page.size)})
    cut("scans")
    assert listed("cut") == [("p_0001.png", "one")]
    Path("cut/p_0001.gt.txt").write_text("typed")
    assert "kept 1 labels" in cut("scans")[1]
    assert listed("cut") == [("p_0001.png", "typed")]
    cut("scans", "--force")
    assert listed("cut") == [("p_0001.png", "one")]
    assert "typed" in Path("cut/.crnn/journal.jsonl").read_text()


def test_a_pdf_shares_one_transcript_and_a_bad_file_is_named(cut):
    write_pdf("scans/a.pdf", [painted_page(LINES[:1]), painted_page(LINES[1:2])])
    write(Path("scans"), {"a.txt": " ".join(LINES[:2]), "bad.png": "text"})
    status, err = cut("scans")
    assert (status, "bad.png" in err) == (1, True)
    assert listed("cut") == [("a-p0001_0001.png", LINES[0]), ("a-p0002_0001.png", LINES[1])]


def test_nothing_in_the_folder_is_replaced_adopted_or_cut_again(cut):
    for name, lines in (("a.png", LINES[:2]), ("a.tif", LINES[1:])):
        painted_page(lines).save(f"scans/{name}")
    write(Path("scans/cut"), {"a_0001.gt.txt": "of another image"})
    for _ in range(2):
        cut("scans", output="scans/cut")
    names = sorted(path.name for path in Path("scans/cut").glob("*.png"))
    assert names == ["a-2_0001.png", "a-2_0002.png", "a-3_0001.png", "a-3_0002.png"]


def test_images_of_lines_are_labelled_where_they_are(cut):
    write_lines(Path("cut"), {"a.png": ("ab", "label"), "b.png": "cd"})
    assert cut("cut")[0] == 0
    assert sorted(path.name for path in Path("cut").glob("[!.]*")) == ["a.gt.txt", "a.png", "b.png"]
    assert guesses() == ["ab", "cd"]


def test_a_deleted_line_stays_deleted_but_a_deleted_page_is_cut_again(cut):
    painted_page(LINES[:2]).save("scans/a.png")
    cut("scans")
    Path("cut/a_0001.png").unlink()
    Path("scans/a.txt").write_text(" ".join(LINES))
    cut("scans")
    assert [path.name for path in Path("cut").glob("*.txt")] == ["a_0002.gt.txt"]
    for path in Path("cut").glob("a_*"):
        path.unlink()
    cut("scans")
    assert [text for _, text in listed("cut")] == LINES[:2]


def test_another_model_guesses_the_rest_anew(cut):
    write_lines(Path("scans"), {"a.png": ("ab", "label"), "b.png": "cd"})
    cut("scans")
    spec, weights = painted_model()
    swapped = Alphabet(SYMBOLS[:95].swapcase() + SYMBOLS[95:])
    write_weights(Path("other.safetensors"), replace(spec, alphabet=swapped), weights)
    cut("scans", "--model", "other.safetensors")
    assert (guesses(), listed("cut")) == (["ab", "CD"], [("a_0001.png", "label")])


def test_doubtful_lines_come_first_from_each_page_in_turn(cut):
    for name in "ab":
        page = stacked(
            [
                f"{name} is sure",
                paint(f"{name} doubted", ink=150),
                paint(f"{name} too, it", ink=160),
            ]
        )
        page.save(f"scans/{name}.png")
        write(Path("scans"), {f"{name}.xml": page_xml(f"{name}.png", [None] * 3, page.size)})
    cut("scans")
    queue = [line.guess for _, line in most_instructive_first(LineFolder(Path("cut")))]
    assert {guess[0] for guess in queue[:2]} == {"a", "b"}
    assert sorted(queue[-2:]) == ["a is sure", "b is sure"]
