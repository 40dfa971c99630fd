import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from crnn.errors import ImageError
from crnn.pages.crop import cut_line, outline_around
from crnn.pages.layout import TextLine, corners


def measured(baseline, above=24, below=8):
    return TextLine("l1", outline_around(baseline, above, below), baseline, (above, below))


def noise(size=(300, 200)):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, size[::-1], np.uint8))


def test_a_level_box_is_cut_pixel_for_pixel():
    page = noise()
    crop = cut_line(page, TextLine("l1", corners((20, 30, 220, 70))))
    np.testing.assert_equal(np.asarray(crop.image), np.asarray(page)[30:70, 20:220])
    assert crop.outline(10, 50) == ((30, 30), (70, 30), (70, 70), (30, 70))


@given(st.floats(-180, 180), st.floats(-25, 25), st.sampled_from([12, 32, 140]))
def test_a_mark_above_the_baseline_is_cut_upright_and_leads_back_to_the_page(angle, bow, height):
    turn = complex(math.cos(math.radians(angle)), math.sin(math.radians(angle)))

    def on_page(along, down):
        point = 400 + 400j + turn * complex(along, down + bow * (1 - abs(along) / 200))
        return point.real, point.imag

    page, (x, y), radius = Image.new("L", (800, 800), 255), on_page(100, -height / 2), height / 8
    ImageDraw.Draw(page).ellipse((x - radius, y - radius, x + radius, y + radius), 0)
    baseline = tuple(on_page(along, 0) for along in (-200, 0, 200))
    crop = cut_line(page, measured(baseline, 0.75 * height, 0.25 * height))
    rows, columns = np.nonzero(np.asarray(crop.image) < 128)
    assert columns.mean() / crop.image.width == pytest.approx(0.75, abs=0.01)
    assert rows.mean() / crop.image.height == pytest.approx(0.25, abs=1.2 / height + 0.02)
    upper, _, lower, _ = np.array(crop.outline(columns.mean(), columns.mean()))
    assert math.dist(0.75 * upper + 0.25 * lower, (x, y)) < 2.5


def test_a_sloping_outline_without_a_baseline_is_levelled():
    page = Image.new("L", (500, 200), 255)
    ImageDraw.Draw(page).line((50, 60, 450, 116), 0, 4)
    crop = cut_line(page, TextLine("l1", ((50, 40), (450, 96), (450, 136), (50, 80))))
    assert crop.image.height < 45
    assert np.ptp(np.nonzero(np.asarray(crop.image) < 128)[0]) < 8


def test_ink_outside_the_polygon_and_the_world_beyond_the_page_become_paper():
    page = Image.new("L", (200, 100), 200)
    page.paste(0, (150, 0, 200, 25))
    notched = ((0, 10), (140, 10), (140, 30), (200, 30), (200, 60), (0, 60))
    assert cut_line(page, TextLine("l1", notched)).image.getextrema() == (200, 200)
    assert cut_line(page, measured(((-30, 95), (100, 98)))).image.getextrema() == (200, 200)


@pytest.mark.parametrize(
    "line",
    [
        TextLine("l7", ()),
        TextLine("l7", corners((400, 10, 500, 40))),
        TextLine("l7", (), ((0, 0), (1e9, 0)), (20, 5)),
    ],
)
def test_a_line_that_is_nowhere_is_named(line):
    with pytest.raises(ImageError, match="line l7"):
        cut_line(noise(), line)
