"""A wide beam equals enumeration, with every option."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn import Alphabet, BeamDecoder, CrnnError, GreedyDecoder
from tests.decoding.oracles import (
    WIDE,
    Backoff,
    arpa_text,
    assert_same_ranking,
    enumerate_texts,
    peaked,
    random_log_probs,
    write_character_model,
)

seeds = st.integers(0, 10**6)
WORDS = {
    ("<unk>",): (-2.0, 0),
    ("<s>",): (-99, -0.2),
    ("</s>",): (-1.0, 0),
    ("a",): (-0.7, -0.3),
    ("ab",): (-0.9, -0.1),
    ("bba",): (-1.1, 0),
    ("<s>", "ab"): (-0.2, 0),
    ("a", "ab"): (-0.1, 0),
    ("ab", "</s>"): (-0.3, 0),
}


def check(seed, frames, symbols, keep=lambda text: True, extra=lambda text: 0, **options):
    log_probs = random_log_probs(seed, frames, symbols)
    texts = enumerate_texts(log_probs, symbols, options.get("direction", "ltr"))
    expected = {text: score + extra(text) for text, score in texts.items() if keep(text)}
    assert_same_ranking(BeamDecoder(Alphabet(symbols), WIDE, **options)(log_probs), expected)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@given(seeds, st.integers(0, 5))
def test_plain(seed, frames):
    check(seed, frames, "abc")


@given(seeds, st.sampled_from(["a", "ac"]))
def test_allow(seed, allow):
    check(seed, 4, "abc", keep=set(allow).issuperset, allow=allow)


@given(seeds, st.floats(0, 2), st.floats(-2, 2), st.sampled_from(["ltr", "rtl"]))
def test_character_model(folder, seed, weight, bonus, direction):
    symbols = "ab c" if direction == "ltr" else "אב12"
    path = write_character_model(folder / "c.arpa", ["ab a", "abba", "אב12", "ב112א"])
    model = Backoff(path.read_text(encoding="utf-8"))

    def extra(text):
        return weight * math.log(10) * model.characters(text) + bonus * len(text)

    options = {"lm": path, "lm_weight": weight, "insertion_bonus": bonus}
    check(seed, 4, symbols, extra=extra, direction=direction, **options)


@given(seeds, st.floats(0, 2), st.floats(-2, 2))
def test_word_model(folder, seed, weight, bonus):
    path = folder / "w.arpa"
    path.write_text(arpa_text(WORDS))
    model = Backoff(arpa_text(WORDS))

    def extra(text):
        words = re.findall("[ab]+", text)
        spelling = -0.5 * sum(len(word) for word in words if (word,) not in WORDS)
        return weight * math.log(10) * (model.sentence(words) + spelling) + bonus * len(words)

    check(seed, 5, "ab ,", extra=extra, lm=path, lm_weight=weight, insertion_bonus=bonus)


@given(seeds, st.lists(st.text("ab'", min_size=1, max_size=4), min_size=1, max_size=5))
def test_lexicon_of_words(seed, entries):
    entry = f"(?:{'|'.join(entries)})"
    line = re.compile(f"['1]*(?:{entry}['1]+)*{entry}?")
    check(seed, 5, "ab'1", keep=line.fullmatch, lexicon=entries)


@given(seeds, st.lists(st.text("אב12", min_size=1, max_size=4), min_size=1, max_size=5))
def test_right_to_left_lexicon_of_lines(seed, entries):
    options = {"lexicon": entries, "whole_line": True, "direction": "rtl"}
    check(seed, 4, "אב12", keep=entries.__contains__, **options)


@given(seeds)
def test_all_options_together(folder, seed):
    path = write_character_model(folder / "all.arpa", ["ab a", "abba"])
    model = Backoff(path.read_text())
    check(
        seed,
        5,
        "ab c",
        keep=lambda text: text.startswith("a") and set(text.split()) <= {"a", "ab", "b"},
        extra=lambda text: math.log(10) * model.characters(text),
        lm=path,
        lm_weight=1,
        insertion_bonus=0,
        lexicon=["a", "ab", "b", "c"],
        pattern="a.*",
        allow="ab ",
    )


@given(seeds, st.lists(st.text("abc", min_size=1, max_size=4), min_size=1, max_size=30))
def test_the_narrowest_beam_finds_the_most_probable_entry(seed, entries):
    log_probs = random_log_probs(seed, 5, "abc")
    texts = enumerate_texts(log_probs, "abc")
    found = BeamDecoder(Alphabet("abc"), 1, lexicon=entries, whole_line=True)(log_probs)
    expected = sorted((texts[entry] for entry in entries if entry in texts), reverse=True)[:1]
    assert [reading.score for reading in found] == pytest.approx(expected, abs=1e-3)


@given(seeds, st.floats(-2, 4), st.booleans())
def test_the_best_entries_under_other_options(folder, seed, bonus, of_words):
    path = write_character_model(folder / "entries.arpa", ["ab a", "abba"])
    if of_words:
        path.write_text(arpa_text(WORDS))
    entries = ["a", "ab", "a ab", "bba", "b a", "ba", "abab", "ac", "a b a"]
    options = {"lm": path, "lm_weight": 1, "insertion_bonus": bonus, "allow": "ab "}
    log_probs = random_log_probs(seed, 5, "ab c")
    everything = BeamDecoder(Alphabet("ab c"), WIDE, pattern="a.*", **options)(log_probs)
    expected = [(each.text, each.score) for each in everything if each.text in entries]
    options |= {"pattern": "a.*", "lexicon": entries, "whole_line": True}
    assert_same_ranking(BeamDecoder(Alphabet("ab c"), 2, **options)(log_probs), dict(expected[:2]))


def test_an_entry_too_improbable_for_a_double_is_still_found():
    decoder = BeamDecoder(Alphabet("ab"), lexicon=["b"], whole_line=True)
    assert decoder(peaked("a" * 200, "ab"))[0].text == "b"


@given(seeds, st.integers(1, 8))
def test_a_narrow_beam_never_overstates_or_repeats(seed, width):
    log_probs = random_log_probs(seed, 5, "abc")
    texts = enumerate_texts(log_probs, "abc")
    found = BeamDecoder(Alphabet("abc"), width)(log_probs)
    assert 1 <= len({reading.text for reading in found}) == len(found) <= width
    assert all(reading.score <= texts[reading.text] + 1e-6 for reading in found)


def test_an_n_best_list_is_full_even_when_the_network_is_sure():
    assert len(BeamDecoder(Alphabet("abc"), nbest=5)(peaked("a_b_c_a", "abc", 1e-9))) == 5


def test_the_beam_sums_paths_where_greedy_follows_one():
    log_probs = np.log([[0.6, 0.4], [0.6, 0.4]])
    assert GreedyDecoder(Alphabet("a"))(log_probs)[0].text == ""
    (best,) = BeamDecoder(Alphabet("a"), nbest=1)(log_probs)
    assert (best.text, best.confidence) == ("a", pytest.approx(0.64))


def test_a_language_model_moves_confidence_between_readings(tmp_path):
    log_probs = peaked(["a", "_", {"b": 0.45, "c": 0.55}], "abc")
    path = write_character_model(tmp_path / "lm.arpa", ["ab"] * 50 + ["c"])
    readings = BeamDecoder(Alphabet("abc"), lm=path)(log_probs)
    assert readings[0].text == "ab"
    assert readings[0].confidence > 0.8
    assert sum(reading.confidence for reading in readings) == pytest.approx(1, abs=0.01)


def test_a_constraint_is_met_even_against_certain_frames():
    log_probs = peaked("aaaaa", "ab", doubt=1e-40)
    assert BeamDecoder(Alphabet("ab"), 1, pattern="bbb")(log_probs)[0].text == "bbb"


@pytest.mark.parametrize("options", [{"pattern": "aa"}, {"lexicon": ["aba"], "whole_line": True}])
def test_nothing_fits_in_too_few_frames(options):
    assert BeamDecoder(Alphabet("ab"), **options)(peaked("ab", "ab")) == []


def test_impossible_frames_give_no_reading():
    assert BeamDecoder(Alphabet("ab"))(np.full((3, 3), -np.inf)) == []


def test_a_long_line_does_not_underflow():
    doubtful = [{"a": 0.9, "b": 0.1}, "_"] * 10_000
    best = BeamDecoder(Alphabet("ab"), 4)(peaked(doubtful, "ab", doubt=1e-9))[0]
    assert best.text == "a" * 10_000
    assert best.score == pytest.approx(10_000 * math.log(0.9), rel=1e-4)


def test_threads_change_nothing():
    lines = [random_log_probs(seed, seed, "ab c") for seed in range(40)]
    decoder = BeamDecoder(Alphabet("ab c"), lexicon=["ab", "c", "a b"], threads=4)
    assert decoder.decode_many(lines) == [decoder(line) for line in lines]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0}, "from 1 to 10,000"),
        ({"width": 10**9}, "from 1 to 10,000"),
        ({"nbest": 17}, "beam width, 16"),
        ({"lm_weight": 0.5}, "need --lm"),
        ({"whole_line": True}, "needs --lexicon"),
        ({"lexicon": []}, "no entries"),
        ({"lexicon": ["xyz"]}, r"U\+0078"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CrnnError, match=message):
        BeamDecoder(Alphabet("ab"), **options)
