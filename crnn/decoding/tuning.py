"""Finds the language model weight and insertion bonus that make the fewest errors."""

from collections.abc import Callable
from functools import cache

from crnn.decoding.language_model import LmWeights

WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0)
BONUS_STEPS = (-2.0, -1.0, -0.5, -0.25, 0.25, 0.5, 1.0, 2.0)
ROUNDS = 4


def tune(count_errors: Callable[[LmWeights], int], start: LmWeights) -> LmWeights:
    """Moves the weight and the bonus in turn, and only for fewer errors, so ties keep `start`."""
    errors = cache(count_errors)
    best = start
    for _ in range(ROUNDS):
        # Good pairs lie along a ridge: a heavier model charges more, and needs a larger bonus.
        slope = start.bonus / start.weight
        bonuses = (round(best.bonus + slope * (weight - best.weight), 2) for weight in WEIGHTS)
        best = min(best, *map(LmWeights, WEIGHTS, bonuses), key=errors)
        bonuses = (round(best.bonus + step, 2) for step in BONUS_STEPS)
        best = min(best, *(LmWeights(best.weight, bonus) for bonus in bonuses), key=errors)
    return best
