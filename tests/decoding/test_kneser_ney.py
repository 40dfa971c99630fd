import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn.decoding.kneser_ney import _discounts, estimate_arpa
from tests.decoding.oracles import Backoff


def estimate(sentences, order):
    return Backoff("".join(estimate_arpa(sentences, order)))


@given(st.lists(st.text("ab c𝔄", min_size=1, max_size=30), min_size=1), st.integers(1, 5))
def test_every_context_gives_a_distribution(sentences, order):
    model = estimate(sentences, order)
    tokens = [gram for gram in model.probs if len(gram) == 1]
    for context in [(), *model.backoffs]:
        total = sum(10 ** model.log10(context + token) for token in tokens)
        assert total == pytest.approx(1, abs=1e-4)


def test_a_worked_example():
    model = estimate(["ab", "ab", "b"], order=2)
    # a follows one kind of token, b two and </s> one. Discounts of 0.5, 1 and 0.5 spare half of
    # the mass, for a, b, </s> and <unk> alike.
    unigram = {"a": 0.5 / 4 + 1 / 8, "b": 1 / 4 + 1 / 8, "<unk>": 1 / 8}
    for token, prob in unigram.items():
        assert model.log10((token,)) == pytest.approx(math.log10(prob), abs=1e-5)
    # After <s> come a twice and b once.
    assert 10 ** model.log10(("<s>", "a")) == pytest.approx(1 / 3 + unigram["a"] / 2, abs=1e-5)
    assert 10 ** model.log10(("a", "a")) == pytest.approx(unigram["a"] / 2, abs=1e-5)


def test_discounts_come_from_the_counts_of_counts():
    counts = [1] * 8 + [2] * 4 + [3] * 2 + [4] + [9]
    assert _discounts(counts) == pytest.approx([0, 0.5, 1.25, 2])


def test_n_grams_stay_within_sentences():
    grams = estimate(["ab", "ba"], order=12).probs
    assert max(map(len, grams)) == 4
    assert not any("<s>" in gram[1:] or "</s>" in gram[:-1] for gram in grams)
