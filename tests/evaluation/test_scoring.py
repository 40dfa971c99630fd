import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn.data.sample import Sample
from crnn.evaluation import breakdown
from crnn.evaluation.counts import ErrorCounts
from crnn.evaluation.scoring import score, summarize
from crnn.results import Transcript

words = st.text("abſ", min_size=1, max_size=4)
labels = st.lists(words, min_size=1, max_size=5).map(" ".join)
predictions = st.lists(words, max_size=5).map(" ".join)


def scored(label, prediction, confidence=1.0):
    return score(Sample("a.png", label, None), Transcript(prediction, 0, confidence), str)


@given(st.lists(st.tuples(labels, predictions), min_size=1, max_size=5))
def test_rates_equal_jiwers(pairs):
    summary = summarize(ErrorCounts.of(*pair) for pair in pairs)
    references, hypotheses = map(list, zip(*pairs, strict=True))
    assert summary.cer == pytest.approx(jiwer.cer(references, hypotheses))
    assert summary.wer == pytest.approx(jiwer.wer(references, hypotheses))
    assert summary.cer_interval[0] <= summary.cer <= summary.cer_interval[1]


@pytest.mark.parametrize(("right", "limits"), [(20, (0.832, 1)), (10, (0.272, 0.728))])
def test_the_line_accuracy_interval_is_clopper_pearsons(right, limits):
    lines = [ErrorCounts.of("a", "a" if index < right else "b") for index in range(20)]
    assert summarize(lines).line_accuracy_interval == pytest.approx(limits, abs=0.015)


def test_the_cer_interval_covers_the_truth_when_errors_cluster():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(200):
        edits = 4 * (random.random(200) < 0.1)
        lines = [ErrorCounts(lines=1, symbols=40, symbol_edits=int(each)) for each in edits]
        low, high = summarize(lines).cer_interval
        covered += low <= 0.01 <= high
    assert 180 <= covered <= 198


@given(labels, predictions)
def test_changes_turn_the_label_into_the_reading(label, reading):
    text = list(label)
    for change in reversed(breakdown.changes(label, reading)):
        text[change.label_part] = reading[change.reading_part]
    assert "".join(text) == reading


def test_errors_by_symbol():
    lines = [scored("mam", "rnam"), scored("an", "a")]
    assert sorted(breakdown.by_symbol(lines)) == [("m", 2, 1, 0), ("n", 1, 1, 1), ("r", 0, 0, 1)]


def test_a_threshold_keeps_tied_lines_together():
    lines = [scored("a", "b", 0.2), scored("a", "a", 0.9), scored("a", "b", 0.9), scored("a", "a")]
    curve = [(p.threshold, p.share, p.counts.wrong_lines) for p in breakdown.by_confidence(lines)]
    assert curve == [(1, 0.25, 0), (0.9, 0.75, 1), (0.2, 1, 2)]
