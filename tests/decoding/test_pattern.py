import re
from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crnn import Alphabet, BeamDecoder, CrnnError
from crnn.data.synth.patterns import Pattern
from crnn.patterns import NAMED
from crnn.text import to_display
from tests.decoding.oracles import (
    WIDE,
    assert_same_ranking,
    enumerate_texts,
    peaked,
    random_log_probs,
)

REPEATS = ["*", "+", "?", "*?", "{2}", "{0}", "{1,2}", "{,2}", "{2,}", "{,}"]


def patterns(*atoms):
    return st.recursive(
        st.sampled_from([*atoms, ".", r"\d", r"\D", "[^1]", "[]1-]", ""]),
        lambda inner: st.one_of(
            st.builds("{}{}".format, inner, inner),
            st.builds("(?:{}|{})".format, inner, inner),
            st.builds("({}){}".format, inner, st.sampled_from(REPEATS)),
        ),
        max_leaves=6,
    )


def check(pattern, symbols, direction):
    log_probs = random_log_probs(0, 4, symbols)
    texts = enumerate_texts(log_probs, symbols, direction)
    decoder = BeamDecoder(Alphabet(symbols), WIDE, pattern=pattern, direction=direction)
    expected = {text: score for text, score in texts.items() if re.fullmatch(pattern, text)}
    assert_same_ranking(decoder(log_probs), expected)


@settings(max_examples=150)
@given(patterns("a", "B", "1", r"\-", r"\x61"))
@example("^a+$|^1B$")
@example(r"(?i)\Ab(?P<rest>A{1,3})\Z")
@example("a|{}|{x}")
@example("(?x) (?i: b (?#or) | A ) + (?-x:1 ?)  # comment")
def test_a_wide_beam_gives_what_re_matches(pattern):
    check(pattern, "aB1-", "ltr")


@settings(max_examples=100)
@given(patterns("א", "1", "2", "-", "12"))
def test_right_to_left_patterns_are_in_logical_order(pattern):
    check(pattern, "א12-", "rtl")


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"رقم \d{2}/19\d\d", "رقم 25/1987"),
        (r"رقم \d{4}-\d\d", "رقم 1987-25"),
        (r"AB-\d+\.", "AB-12."),
        (r"\w+ \(AB \d+\)", "رقم (AB 12)"),
        (r".{1,30}", "رقم 12 رقم"),
    ],
)
def test_mixed_directions_at_the_default_width(pattern, text):
    symbols = "رقم /-.()AB0123456789"
    log_probs = peaked("_".join(to_display(text, "rtl")), symbols)
    decoder = BeamDecoder(Alphabet(symbols), pattern=pattern, direction="rtl")
    assert decoder(log_probs)[0].text == text


@settings(max_examples=300)
@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(st.text(r"a1.|()[]{},*+?^$\-:d", max_size=7))
def test_any_string_is_refused_or_means_what_it_means_to_re(pattern):
    try:
        BeamDecoder(Alphabet("a1-"), pattern=pattern)
    except CrnnError as error:
        if "matches no text" not in str(error):
            return
        texts = enumerate_texts(random_log_probs(0, 4, "a1-"), "a1-")
        assert not any(re.fullmatch(pattern, text) for text in texts)
    else:
        check(pattern, "a1-", "ltr")


@pytest.mark.parametrize("name", NAMED)
def test_a_named_pattern_reads_what_it_renders(name):
    symbols = Alphabet.named("latin").symbols.replace("_", "")
    decoder = BeamDecoder(Alphabet(symbols), pattern=name)
    real = {"date": ["31.12.1999", "29 February 2024"], "amount": ["0.99", "-12.50"]}
    drawn = [Pattern(name, symbols).line(Random(seed)) for seed in range(10)]
    for text in drawn + real.get(name, []):
        assert decoder(peaked("_".join(text), symbols))[0].text == text


def test_a_pattern_with_an_exponential_deterministic_form_is_no_trouble():
    decoder = BeamDecoder(Alphabet("ab"), pattern=".*a.{40}")
    assert decoder(peaked("ba" * 30 + "_a", "ab"))[0].text[-41] == "a"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("ab(?=a)", "look-around.*position 2"),
        (r"(a)\1", "back-references.*position 3"),
        (r"a\b", "word boundaries.*position 1"),
        ("a^b", "anchors.*position 1"),
        ("a++", "possessive.*position 2"),
        ("a[b", "unterminated.*position 1"),
        ("((a{999}){999}){999}", "limit of 1000"),
        ("a" * 1001, "limit of 1000"),
        ("(" * 200 + ")" * 200, "nested"),
        ("a{99999999999}", "too large"),
        (r"\d", "matches no text"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_patterns(pattern, message):
    with pytest.raises(CrnnError, match=message):
        BeamDecoder(Alphabet("ab"), pattern=pattern)
