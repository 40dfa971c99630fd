"""Fits the curves that turn raw confidences into the chance of being right."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from crnn.results import ALMOST_CERTAIN, Calibration, Curve, Span, Transcript

MIN_LINES = 20
"""Fewer lines say less than the network's own probabilities do."""
PRIOR = 1.0
"""The pull towards the curve that changes nothing, which holds it where there are no examples."""
LOWEST = np.array([0.05, 0.05, -100])
HIGHEST = np.array([100, 100, 100])
"""Bounds on a curve's parameters. Positive slopes keep the ranking."""

Verdict = tuple[float, bool]
"""A raw confidence, and whether the reading was right."""


def fit_calibration(transcripts: Sequence[Transcript], labels: Sequence[str]) -> Calibration | None:
    """From uncalibrated transcripts, and their labels after the text rules."""
    if len(transcripts) < MIN_LINES:
        return None
    symbols, words, lines = outcomes(transcripts, labels)
    return Calibration(symbol=_fit(symbols), word=_fit(words), line=_fit(lines))


def outcomes(
    transcripts: Sequence[Transcript], labels: Sequence[str]
) -> tuple[list[Verdict], list[Verdict], list[Verdict]]:
    """Those of every symbol, every word and every line."""
    pairs = list(zip(transcripts, labels, strict=True))
    return (
        [outcome for read, label in pairs for outcome in _judge(read.spans, label)],
        [outcome for read, label in pairs for outcome in _judge(read.words, label.split())],
        [(read.confidence, read.text == label) for read, label in pairs],
    )


def _judge(spans: Sequence[Span], truth: Sequence[str]) -> Iterator[Verdict]:
    edits = Levenshtein.editops([span.text for span in spans], list(truth))
    wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
    return ((span.confidence, index not in wrong) for index, span in enumerate(spans))


def _fit(examples: list[Verdict]) -> Curve:
    """Logistic regression by Newton's method, within the bounds."""
    if not examples:
        return Curve()
    confidence, right = np.array(examples).T
    # A few hopeless readings must not decide the slope for all the others.
    log_prob = np.minimum(np.log(np.maximum(confidence, 1e-6)), ALMOST_CERTAIN)
    features = np.stack((log_prob, -np.log(-np.expm1(log_prob)), np.ones(len(right))), axis=1)
    unchanged = np.array([1.0, 1.0, 0.0])

    def cost(curve: NDArray[np.float64]) -> float:
        log_odds = features @ curve
        misfit = np.sum(np.logaddexp(0, log_odds) - right * log_odds)
        return float(misfit + PRIOR / 2 * np.sum((curve - unchanged) ** 2))

    curve = unchanged
    for _ in range(50):
        chance = (1 + np.tanh(features @ curve / 2)) / 2
        gradient = features.T @ (chance - right) + PRIOR * (curve - unchanged)
        hessian = (features.T * chance * (1 - chance)) @ features + PRIOR * np.eye(3)
        free = (curve > LOWEST) | (gradient < 0)
        step = np.zeros(3)
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        trials = (np.clip(curve - step / 2**halvings, LOWEST, HIGHEST) for halvings in range(20))
        enough = cost(curve) - 1e-6
        better = next((trial for trial in trials if cost(trial) < enough), None)
        if better is None:
            break
        curve = better
    return Curve(*curve.tolist())
