import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn import patterns
from crnn.alphabet import NAMED
from crnn.data.synth.options import SynthOptions
from crnn.data.synth.texts import Material, Texts
from crnn.errors import CrnnError
from crnn.text import TextRules

PROSE = "It was a bright day, and the “old” café had opened its doors to every passing guest. " * 9
VERBATIM = {"vary": 0, "rare": 0}


def lines(symbols=None, count=300, medium="typeset", **options):
    options = SynthOptions(**options)
    material = Material(options)
    texts = Texts(options, material, symbols or "".join(sorted(material.symbols)))
    rng = Random(0)
    return list(filter(None, (texts.line(rng, medium) for _ in range(count))))


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "text.txt").write_bytes(text.encode())
        return str(tmp_path / "text.txt")

    return write


def test_corpus_lines_are_whole_words_or_end_in_a_hyphen(written):
    drawn = lines(NAMED["latin"], corpus=written(PROSE), min_length=8, max_length=30, **VERBATIM)
    assert all(8 <= len(line) <= 30 for line in drawn)
    assert all(f" {line[:-1] if line[-1] == '-' else line + ' '}" in f" {PROSE}" for line in drawn)
    assert any(line.endswith("-") for line in drawn)


def test_text_without_spaces_is_cut_anywhere(written):
    corpus = "".join(map(chr, range(0x4E00, 0x4F00)))
    drawn = lines(corpus=written(corpus), max_length=10, **VERBATIM)
    assert all(line in corpus and len(line) <= 10 for line in drawn)
    assert len({line[0] for line in drawn}) > 100


def test_a_corpus_is_fitted_to_the_alphabet(written, capsys):
    corpus = written("Café “No”; ")
    symbols = 'acefno" '
    assert lines(symbols, corpus=corpus, min_length=9, **VERBATIM)[0] == 'cafe "no"'
    assert "1 of the 9 symbols of the corpus" in capsys.readouterr().err
    with pytest.raises(CrnnError, match="choose an alphabet and fonts"):
        lines("0123", corpus=corpus)


def test_entries_of_a_word_list_come_whole(written, capsys):
    words = written("\ufeff007\r\n\r\n New York \r\ne\u0301t\u00e9\r\n漢\r\n")
    assert set(lines(NAMED["latin"], words=words)) == {"007", "New York", "été"}
    assert "1 of the 4 entries" in capsys.readouterr().err


def test_rare_symbols_are_boosted(written):
    corpus, symbols = written(PROSE), NAMED["latin"]
    assert "ő" not in "".join(lines(symbols, corpus=corpus, rare=0))
    counts = Counter("".join(lines(symbols, 3000, corpus=corpus, rare=1)))
    assert set(counts) == set(symbols)


def test_a_typewriter_has_only_straight_quotes(written):
    text = "".join(lines(NAMED["latin"], medium="typed", corpus=written(PROSE)))
    assert '"old"' in text
    assert not set(text) & set("“”—")


def test_signs_are_single_words_and_mostly_capitals(written):
    drawn = lines(NAMED["latin"], medium="sign", corpus=written(PROSE), max_words=1)
    assert not any(" " in line for line in drawn)
    assert sum(map(str.isupper, drawn)) > len(drawn) / 2


@given(
    st.sets(st.sampled_from(NAMED["latin"] + "αβΓжЖسلمَ٣漢字。कि\u0301"), min_size=2),
    st.sampled_from(["typeset", "typed", "sign"]),
)
def test_invented_lines_keep_to_any_alphabet(symbols, medium):
    drawn = lines("".join(sorted(symbols)), 40, medium, vary=0.5, rare=0.5, max_length=20)
    assert drawn
    assert all(set(line) <= symbols and len(line) <= 20 for line in drawn)
    assert all(line == TextRules(normalization="none").apply(line) for line in drawn)


@pytest.mark.parametrize(
    "pattern",
    [
        *patterns.NAMED,
        r"^[A-C]{2}\d+(-[^a-z\s])?$",
        r"(?:ab|c\.)*\w\D\S.x",
        "é|€",
        r"(?x) (?i: [а-я\d] ) + # any case",
    ],
)
def test_lines_match_their_pattern(pattern):
    drawn = lines(pattern=pattern)
    assert len(set(drawn)) > 1
    assert all(re.fullmatch(patterns.NAMED.get(pattern, pattern), line) for line in drawn)


def test_a_pattern_keeps_to_the_alphabet():
    assert set(lines("01a", pattern=r"\d(a|b)c?")) == {"0a", "1a"}


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(a", "no regular expression"),
        (r"(a)\1", "back-reference"),
        ("(a{999}){999}", "over 1000 symbols"),
        ("ab", "needs symbols"),
    ],
)
def test_an_unusable_pattern_is_refused(pattern, message):
    with pytest.raises(CrnnError, match=message):
        lines("a", pattern=pattern)


def test_an_empty_source_is_refused(written):
    with pytest.raises(CrnnError, match="has no text"):
        lines(corpus=written(" \n"))
