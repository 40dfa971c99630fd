import argparse

import pytest

from crnn import BeamDecoder, CrnnError, GreedyDecoder
from crnn.cli.decoder_options import add_decoder_arguments, decoder_options
from crnn.decoding.options import make_decoder
from crnn.text import TextRules
from tests.decoding.oracles import peaked, write_character_model
from tests.decoding.specs import spec_of

SYMBOLS = "abé 1"
LINE = peaked([{"a": 0.6, "é": 0.4}, "b"], SYMBOLS)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_character_model(tmp_path / "lm.arpa", ["éb"] * 20 + ["a"])
    (tmp_path / "words.txt").write_bytes("\ufeffe\u0301b \r\n\r\nba\r\nxyz".encode())


def decoder(*arguments, **spec):
    parser = argparse.ArgumentParser()
    add_decoder_arguments(parser)
    return make_decoder(spec_of(SYMBOLS, **spec), decoder_options(parser.parse_args(arguments)))


@pytest.mark.parametrize(
    ("arguments", "kind", "texts"),
    [
        ("", GreedyDecoder, ["ab"]),
        ("--allow e\u0301b", GreedyDecoder, ["éb"]),
        ("--decoder beam --allow éb", BeamDecoder, ["éb"]),
        ("--beam-width 3", BeamDecoder, ["ab"]),
        ("--nbest 2", BeamDecoder, ["ab", "éb"]),
        ("--lm lm.arpa", BeamDecoder, ["éb"]),
        ("--lm lm.arpa --lm-weight 0", BeamDecoder, ["ab"]),
        ("--lexicon words.txt", BeamDecoder, ["éb"]),
        ("--lexicon words.txt --whole-line --nbest 5", BeamDecoder, ["éb", "ba"]),
        ("--pattern e\u0301.", BeamDecoder, ["éb"]),
    ],
)
def test_one_flag_is_enough(arguments, kind, texts):
    made = decoder(*arguments.split())
    assert isinstance(made, kind)
    assert [reading.text for reading in made(LINE)] == texts


def test_nbest_widens_the_beam():
    assert len(decoder("--nbest", "20")(LINE - LINE - 1.8)) == 20


def test_greedy_never_ignores_an_option():
    with pytest.raises(CrnnError, match="--decoder beam"):
        decoder("--decoder", "greedy", "--lm", "lm.arpa")


def test_entries_that_cannot_be_written_are_counted(capsys):
    decoder("--lexicon", "words.txt")
    assert "1 of the lexicon's 3 entries: 'xyz'" in capsys.readouterr().err


def test_a_lexicon_follows_the_models_case_folding(tmp_path):
    (tmp_path / "upper.txt").write_text("ÉB", encoding="utf-8")
    assert decoder("--lexicon", "upper.txt", text=TextRules(fold_case=True))(LINE)[0].text == "éb"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ab 70\nba 12", "a number after"),
        (b"ab\nba\t12", "bad.txt:2 has several"),
        (b"\n", "no entries"),
        (b"a\n\xe9", "bad.txt:2"),
    ],
)
def test_bad_lexicon_files(tmp_path, content, message):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(CrnnError, match=message):
        decoder("--lexicon", "bad.txt")
