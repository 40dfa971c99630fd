import msgspec
import numpy as np
import pytest

from crnn import Alphabet, BeamDecoder, GreedyDecoder
from crnn.decoding.calibration import fit_calibration
from crnn.results import Calibration, Curve
from tests.decoding.oracles import peaked

ALPHABET = Alphabet("ab")


def lines_at(confidences):
    return [peaked([{"a": p, "b": 1 - p}], "ab", doubt=1e-9) for p in confidences]


def fit(confidences, right):
    readings = GreedyDecoder(ALPHABET).decode_many(lines_at(confidences))
    return fit_calibration([best for (best,) in readings], ["a" if ok else "b" for ok in right])


@pytest.mark.parametrize("decoder", [GreedyDecoder, BeamDecoder])
def test_an_overconfident_network_is_corrected(decoder):
    random = np.random.default_rng(0)
    raw = random.uniform(0.5, 0.999, 2000)
    calibration = fit(raw, random.random(2000) < raw**3)
    for p, line in zip([0.6, 0.8, 0.95], lines_at([0.6, 0.8, 0.95]), strict=True):
        best = decoder(ALPHABET, calibration=calibration)(line)[0]
        levels = [best.confidence, best.words[0].confidence, best.spans[0].confidence]
        assert levels == pytest.approx([p**3] * 3, abs=0.05)


@pytest.mark.parametrize("rule", ["all right", "all wrong", "backwards"])
def test_odd_validation_sets_keep_the_ranking(rule):
    raw = np.linspace(0.51, 0.999, 200)
    right = {"all right": raw > 0, "all wrong": raw < 0, "backwards": raw < 0.7}[rule]
    calibration = fit(raw, right)
    curve = [calibration.line.confidence(log) for log in np.log([1e-9, 0.01, 0.5, 0.9, 0.9999])]
    assert (np.diff([0, *curve, 1]) > 0).all()
    assert np.mean([calibration.line.confidence(log) for log in np.log(raw)]) == pytest.approx(
        right.mean(), abs=0.05
    )
    assert msgspec.json.decode(msgspec.json.encode(calibration), type=Calibration) == calibration


def test_flawless_sure_lines_say_nothing_about_doubtful_ones():
    line = fit([0.999] * 100, [True] * 100).line
    assert line.confidence(np.log(0.3)) == pytest.approx(0.3, abs=0.1)


def test_a_few_lines_are_not_enough():
    assert fit([0.9] * 5, [True] * 5) is None


def test_a_network_that_writes_nothing():
    blank = GreedyDecoder(ALPHABET)(peaked("___", "ab"))[0]
    calibration = fit_calibration([blank] * 30, ["a"] * 30)
    assert calibration.symbol == Curve()
    assert calibration.line.confidence(blank.score) < 0.1
