import gzip

import pytest
from PIL import Image

from crnn.cli.main import main
from crnn.decoding.kneser_ney import estimate_arpa

EXPECTED = "".join(estimate_arpa(["a b", "ébb"], 6))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lines").mkdir()
    for name, label in [("1", "a b"), ("2", "ébb")]:
        Image.new("L", (8, 8)).save(f"lines/{name}.png")
        (tmp_path / f"lines/{name}.gt.txt").write_text(label, encoding="utf-8")
    (tmp_path / "list.txt").write_bytes("lines/1.png\ta b\nlines/2.png\tébb\n".encode())
    (tmp_path / "prose.txt").write_bytes("\ufeff a\tb \r\n\r\ne\u0301bb".encode())
    return tmp_path


@pytest.mark.parametrize("source", ["lines", "list.txt", "prose.txt"])
def test_labels_and_plain_text_give_the_same_model(folder, source):
    assert main(["lm", source, "-o", "out.arpa"]) == 0
    assert (folder / "out.arpa").read_text(encoding="utf-8") == EXPECTED


def test_gzip(folder):
    assert main(["lm", "prose.txt", "-o", "out.arpa.gz"]) == 0
    assert gzip.decompress((folder / "out.arpa.gz").read_bytes()).decode() == EXPECTED


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("\n \n", "-o out.arpa", "has no text"),
        ("gone.png\tab\n", "-o out.arpa", "gone.png"),
        ("ab", "-o out.arpa --order 0", "from 1 to 12"),
        ("ab", "-o source.txt", "also an input"),
    ],
)
def test_bad_input_writes_nothing(folder, capsys, content, arguments, message):
    (folder / "source.txt").write_text(content)
    assert main(["lm", "source.txt", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert (folder / "source.txt").read_text() == content
    assert not (folder / "out.arpa").exists()
