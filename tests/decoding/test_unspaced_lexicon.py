import re

import pytest

from crnn import Alphabet, BeamDecoder
from tests.decoding.oracles import WIDE, assert_same_ranking, enumerate_texts, random_log_probs


@pytest.mark.parametrize(("one", "two"), ["北京", "กี"])
def test_words_follow_each_other_where_the_script_has_no_spaces(one, two):
    symbols, entries = f"{one}{two}a ", [one + two, one, "a"]
    log_probs = random_log_probs(0, 5, symbols)
    expected = {
        text: score
        for text, score in enumerate_texts(log_probs, symbols).items()
        if re.fullmatch(f"( |{'|'.join(entries)})*", text) and "aa" not in text
    }
    assert f"{one}{two}a{one}" in expected
    assert_same_ranking(BeamDecoder(Alphabet(symbols), WIDE, lexicon=entries)(log_probs), expected)
