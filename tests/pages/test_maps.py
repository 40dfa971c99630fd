import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn.pages.maps import BAND, CHANNELS, Trace, draw_bands, trace_lines
from crnn.pages.matching import match_lines


def as_the_network_gives(traces):
    bands, _ = draw_bands(traces, (256, 512), trust=1)
    maps = np.zeros((CHANNELS, 128, 128), np.float32)
    maps[:3] = bands[..., ::2]
    chance = maps[BAND].clip(0.01, 0.99)
    maps[BAND] = np.log(chance / (1 - chance))
    return maps


@given(st.floats(9, 30), st.floats(-0.12, 0.12), st.floats(-8, 8))
def test_drawn_lines_are_traced_back(above, slope, bow):
    x = np.linspace(40, 480, 20)
    curve = slope * (x - 260) + bow * ((x - 260) / 220) ** 2
    drawn = [Trace(np.stack([x, row + curve], 1), above, above / 3) for row in (100, 140)]
    traced = sorted(trace_lines(as_the_network_gives(drawn)), key=lambda each: each.row_at(260))
    assert len(traced) == 2
    for one, other in zip(drawn, traced, strict=True):
        assert other.baseline[[0, -1], 0] == pytest.approx([40, 480], abs=4)
        assert np.interp(x, *other.baseline.T) == pytest.approx(one.baseline[:, 1], abs=1)
        assert (other.above, other.below) == pytest.approx((above, above / 3), rel=0.01)


def test_bands_that_touch_faintly_are_two_lines():
    maps = as_the_network_gives([Trace(np.array([[40.0, y], [480, y]]), 12, 4) for y in (100, 112)])
    maps[BAND, 48:54, 60] = np.maximum(maps[BAND, 48:54, 60], 0)
    assert len(trace_lines(maps)) == 2


def test_each_box_is_matched_once_and_only_if_it_overlaps_by_half():
    true = [(0, 0, 100, 10), (0, 20, 100, 30), (0, 40, 100, 50)]
    found = [(0, 0, 70, 10), (0, 0, 90, 10), (0, 20, 49, 30), (0, 40, 50, 50)]
    assert sorted(match_lines(true, found)) == [(0, 1), (2, 3)]
    assert match_lines([], found) == match_lines(true, []) == []
