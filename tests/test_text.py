import pytest
from bidi import get_display
from hypothesis import given
from hypothesis import strategies as st

from crnn.text import TextRules, _levels, direction_of, logical_order, to_display, to_logical

HEBREW = ["שָׁלוֹם", "אב", "גד,", "(הו)"]
ARABIC = ["عَنْ", "می\u200cرود", "سل،", "(من)", "«من»"]
OTHERS = ["12", "3.5", "50%", "2020-01-02", "(7)", "abc", "(x)", "Win 10", "f(x)", "١٢", "[1]"]


def test_rules():
    assert TextRules().apply(" e\u0301 \t ſ\u00a0ß\n") == "é ſ ß"
    assert TextRules(fold_case=True).apply("É ſß") == "é ſß"
    assert TextRules("NFKC", fold_case=True).apply("ﬁ™") == "fitm"
    assert TextRules("none", "keep").apply(" e\u0301 ") == " e\u0301 "


@pytest.mark.parametrize(
    ("text", "direction", "shown"),
    [
        ("ab (1).", "ltr", "ab (1)."),
        ("ab (1).", "rtl", "ab (1)."),
        ("אב 12 גד.", "rtl", ".דג 12 בא"),
        ("אב 12 גד.", "ltr", ".דג 12 בא"),
        ("ab אב cd", "ltr", "ab בא cd"),
        ("ab אב cd", "rtl", "cd בא ab"),
        ("12 -", "rtl", "- 12"),
    ],
)
def test_display_order(text, direction, shown):
    assert to_display(text, direction) == shown
    assert to_logical(shown, direction) == text


@given(st.text("אבسل١٢12ab .,-%/+"))
def test_display_order_is_the_librarys_where_it_mirrors_nothing(text):
    assert to_display("א" + text, "rtl") == get_display("א" + text, base_dir="R")


@given(st.data(), st.sampled_from([HEBREW, ARABIC]))
def test_real_sentences_come_back(data, words):
    phrases = st.tuples(st.sampled_from(words), st.sampled_from(words + OTHERS)).map(" ".join)
    text = " ".join(data.draw(st.lists(phrases, min_size=1, max_size=4)))
    assert to_logical(to_display(text, "rtl"), "rtl") == text


@given(
    st.text(
        st.sampled_from("אس1a (]\u200c\u200f\u202b\u2067\u064e\n\t") | st.characters(codec="utf-8")
    ),
    st.sampled_from(["ltr", "rtl"]),
)
def test_no_symbol_is_ever_lost(text, direction):
    assert sorted(to_display(text, direction)) == sorted(text)
    assert sorted(logical_order(text, direction)) == list(range(len(text)))


def test_direction_follows_most_letters():
    assert direction_of(["سلام 123456", "ab"]) == "rtl"
    assert direction_of(["word", "אב"]) == direction_of(["12"]) == "ltr"


def test_public_arabic_comes_back(shared_data):
    files = list(shared_data.glob("arabic/*/*/*.gt.txt"))
    texts = [TextRules().apply(file.read_text(encoding="utf-8")) for file in files]
    assert len(texts) == 1800
    assert [to_logical(to_display(text, "rtl"), "rtl") for text in texts] == texts


def test_python_bidi_still_reports_a_level_for_each_byte():
    """Its report is no promised interface. These levels follow from Unicode's annex 9."""
    assert _levels("aé אב 12𐤀", "ltr") == [0, 0, 0, 1, 1, 1, 2, 2, 1]
    assert _levels("א ab", "rtl") == [1, 1, 2, 2]
