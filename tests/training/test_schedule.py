import pytest

from crnn.training.loop.schedule import Budget, Usage, decay_per_step, rate_factor
from crnn.training.settings import OptimizerSettings


def test_minutes_leave_room_for_the_start_and_the_end():
    spent = [Budget(minutes=1).spent(Usage(seconds=s, other_seconds=16)) for s in (0, 22, 44)]
    assert spent == pytest.approx([0, 0.5, 1])
    assert Budget(minutes=0.1).spent(Usage(other_seconds=16)) == 1


def test_the_nearest_limit_counts():
    assert Budget(60, epochs=4, steps=1000).spent(Usage(seconds=1, epochs=3, steps=10)) == 0.75


def test_an_early_end_still_cools_down_smoothly():
    budget = Budget(epochs=100, ends_early=True)
    spent = [budget.spent(Usage(epochs=epochs), cooling_from=0.2) for epochs in (20, 23, 26)]
    assert spent == pytest.approx([0.2, 0.6, 1])


def test_the_rate_rises_holds_and_falls_to_zero():
    schedule = OptimizerSettings("adamw", 1, 0, warmup=0.1, cooldown=0.5)
    factors = [rate_factor(0, spent, schedule) for spent in (0.05, 0.3, 0.75, 1)]
    assert factors == pytest.approx([0.5, 1, 0.5, 0])


@pytest.mark.parametrize("steps", [5_000, 500_000])
def test_weight_decay_adds_up_to_the_same_in_any_long_run(steps):
    schedule = OptimizerSettings("muon", 1, decay=8, warmup=0, cooldown=0)
    assert decay_per_step(steps // 4, 0.25, schedule) * steps == 8
