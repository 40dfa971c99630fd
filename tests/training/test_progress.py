import pytest

from crnn.training.config import OptimizerConfig
from crnn.training.progress import CLOSING_SECONDS, Budget, Progress, decay_per_step, rate_factor


def progress(**state):
    return Progress(dataset_size=1, **state)


def test_minutes_leave_room_for_the_start_the_last_validation_and_the_export():
    state = {"first_step_at": 10.0, "validation_seconds": 3.0}
    end = 60 - 3 - CLOSING_SECONDS
    spent = [Budget(minutes=1).spent(progress(seconds=s, **state)) for s in (10, 5 + end / 2, end)]
    assert spent == pytest.approx([0, 0.5, 1])
    assert Budget(minutes=0.1).spent(progress(seconds=10, **state)) == 1


def test_the_nearest_limit_counts():
    assert Budget(60, epochs=4, steps=1000).spent(progress(seconds=1, epochs=3, step=10)) == 0.75


def test_an_early_end_still_cools_down_smoothly():
    budget = Budget(epochs=100, ends_early=True)
    spent = [budget.spent(progress(epochs=e, cooling_from=0.2)) for e in (20, 23, 26)]
    assert spent == pytest.approx([0.2, 0.6, 1])


def test_the_rate_rises_holds_and_falls_to_zero():
    schedule = OptimizerConfig("adamw", 1, 0, warmup=0.1, cooldown=0.5)
    factors = [rate_factor(progress(spent=s), schedule) for s in (0.05, 0.3, 0.75, 1)]
    assert factors == pytest.approx([0.5, 1, 0.5, 0])


@pytest.mark.parametrize("steps", [5_000, 500_000])
def test_weight_decay_adds_up_to_the_same_in_any_long_run(steps):
    schedule = OptimizerConfig("muon", 1, decay=8, warmup=0, cooldown=0)
    assert decay_per_step(progress(step=steps // 4, spent=0.25), schedule) * steps == 8
