import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn import CrnnError
from crnn.decoding.alignment import align
from crnn.results import Emissions
from tests.decoding.oracles import enumerate_texts, peaked, random_log_probs
from tests.decoding.specs import spec_of


@given(st.integers(0, 999), st.integers(0, 6), st.sampled_from([1, 20]))
def test_the_score_sums_every_path(seed, frames, spread):
    log_probs = random_log_probs(seed, frames, "ab", spread)
    for text, score in enumerate_texts(log_probs, "ab").items():
        placed = align(Emissions(log_probs, 1), text, spec_of("ab"))
        assert placed.score == pytest.approx(score, abs=1e-4)
        assert "".join(span.text for span in placed.spans) == placed.text == text


def test_the_band_loses_nothing_on_a_long_flat_line():
    # With equal classes, the paths of L different labels in T frames number C(T + L, 2 L).
    frames, text = 600, "ab" * 60
    paths = sum(np.log(frames + len(text) - k) - np.log(k + 1) for k in range(2 * len(text)))
    line = Emissions(np.full((frames, 3), np.log(1 / 3), np.float32), 1)
    assert align(line, text, spec_of("ab")).score == pytest.approx(paths - frames * np.log(3))


def test_a_symbol_that_the_network_misread_gets_its_place_and_a_low_confidence():
    line = Emissions(peaked(["a", "_", {"a": 0.9, "b": 0.1}, "_", "a"], "ab"), 50)
    middle = align(line, "aba", spec_of("ab")).spans[1]
    assert (middle.start, middle.end, middle.confidence) == pytest.approx((15, 35, 0.1), abs=0.01)


def test_right_to_left_text_after_the_text_rules():
    line = Emissions(peaked("12 בא", "אב 12"), 5)
    placed = align(line, " אב  12", spec_of("אב 12", direction="rtl"))
    assert [(word.text, word.start) for word in placed.words] == [("אב", 3), ("12", 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("aa", "needs 3 frames and the image has 2"), ("x", "U.0078"), ("b", "probability 0")],
)
def test_text_that_cannot_be_placed(text, message):
    line = Emissions(np.array([[-0.7, -0.7, -np.inf]] * 2, np.float32), 2)
    with pytest.raises(CrnnError, match=message):
        align(line, text, spec_of("ab"))
