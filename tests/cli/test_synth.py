import pytest
from PIL import Image

from crnn.cli.main import main
from crnn.data.dataset import read_dataset
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.options import SynthOptions


def test_the_folder_reads_back_as_the_generated_dataset(tmp_path):
    arguments = ["-n", "12", "--seed", "5", "--pattern", "date", "--pattern", "amount"]
    assert main(["synth", "-o", str(tmp_path / "out"), *arguments]) == 0
    expected = SyntheticDataset(SynthOptions(pattern=("date", "amount")), None, 5, 12)
    for read, made in zip(read_dataset([tmp_path / "out"]), expected, strict=True):
        assert read.text == made.text
        assert read.image.open().tobytes() == made.image.open().tobytes()


def test_style_and_alphabet_are_obeyed(tmp_path):
    arguments = ["-n", "5", "--style", "scene", "--alphabet", "digits", "--max-length", "6"]
    assert main(["synth", "-o", str(tmp_path), *arguments]) == 0
    assert all(sample.text.isdigit() for sample in read_dataset([tmp_path]))
    assert Image.open(tmp_path / "000004.png").mode == "RGB"


def test_a_used_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "000000.gt.txt").write_text("mine")
    assert main(["synth", "-o", str(tmp_path)]) == 2
    assert "is not empty" in capsys.readouterr().err
    assert (tmp_path / "000000.gt.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rare", "2"], "--rare: Expected `float` <= 1"),
        (["--min-length", "9", "--max-length", "5"], "min_length (9) is above"),
        (["--count", "0"], "at least 1"),
        (["--corpus", "absent.txt"], "cannot read absent.txt"),
        (["--pattern", " ?"], "nothing but spaces"),
    ],
)
def test_wrong_options_write_nothing(tmp_path, capsys, arguments, message):
    assert main(["synth", "-o", str(tmp_path / "out"), *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
