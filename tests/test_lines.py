import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from crnn.errors import ImageError
from crnn.lines import MAX_LINE_WIDTH, Geometry, prepare


def strokes(paper=230, ink=40, thickness=2):
    pixels = np.full((32, 96), paper, np.uint8)
    pixels[2:-2, np.arange(96) % 8 < thickness] = ink
    return Image.fromarray(pixels)


def test_faint_dark_and_light_text_all_become_the_same_ink():
    expected = prepare(strokes(255, 0), Geometry()).pixels
    assert (expected[0, 16, 0], expected[0, 16, 4]) == (255, 0)
    for image in (strokes(), strokes(150, 100), ImageOps.invert(strokes())):
        np.testing.assert_allclose(prepare(image, Geometry()).pixels, expected, atol=1)


def test_bold_type_that_fills_its_crop_is_still_ink():
    assert prepare(strokes(thickness=6), Geometry()).pixels[0, 16, 0] == 255


def test_a_black_frame_does_not_turn_the_paper_into_ink():
    framed = np.array(strokes())
    framed[[0, -1]] = 0
    assert prepare(Image.fromarray(framed), Geometry()).pixels[0, 16, 4] == 0


def test_an_empty_image_stays_empty():
    for grey in (0, 128, 255):
        assert not prepare(Image.new("L", (50, 20), grey), Geometry()).pixels.any()


@pytest.mark.parametrize(
    ("size", "geometry", "shape"),
    [
        ((200, 64), Geometry(), (1, 32, 100)),
        ((200, 64), Geometry(height=48, stretch=1.5, channels=3), (3, 48, 225)),
        ((200, 64), Geometry(width=40), (1, 32, 40)),
        ((1, 64), Geometry(), (1, 32, 16)),
    ],
)
def test_the_geometry_decides_the_shape(size, geometry, shape):
    assert prepare(Image.new("RGB", size), geometry).pixels.shape == shape


def comb(pitch, columns=960, rise=0):
    """Short upright strokes, on a line that may climb."""
    rows, across = np.mgrid[:48, :columns]
    is_ink = (across % pitch < 3) & (abs(rows - 24 + rise * (across / columns - 0.5)) < 5)
    return Image.fromarray(np.where(is_ink, 20, 240).astype(np.uint8))


@pytest.mark.parametrize("rise", [0, 30])
@pytest.mark.parametrize("pitch", [7, 8, 10, 11])
def test_dense_and_sparse_hands_get_the_same_columns_for_a_stroke(pitch, rise):
    line = prepare(comb(pitch, rise=rise), Geometry(stretch=1.25, strokes=5))
    assert line.width / (960 / pitch) == pytest.approx(32 * 1.25 / 5, rel=0.02)


@pytest.mark.parametrize(("pitch", "widening"), [(5, 1.6), (30, 0.8), (2000, 0.8)])
def test_counting_strokes_changes_a_width_only_so_far(pitch, widening):
    line = prepare(comb(pitch), Geometry(strokes=5, margin=8))
    assert line.width == 640 * widening + 16
    assert line.source_margin == pytest.approx(8 * 960 / (640 * widening))


def test_counting_strokes_keeps_to_a_fixed_width_and_to_the_limit():
    assert prepare(comb(6), Geometry(strokes=5, width=100)).width == 100
    assert prepare(comb(6, 140_000), Geometry(strokes=5)).width == MAX_LINE_WIDTH


@given(st.integers(1, 900), st.integers(8, 64), st.floats(0.1, 4), st.sampled_from([1, 3]))
def test_strokes_are_counted_at_any_size(columns, height, stretch, channels):
    geometry = Geometry(height, stretch, strokes=5, channels=channels)
    nominal = geometry.scaled_width((columns, 48))
    assert 0.8 * nominal - 1 <= prepare(comb(9, columns), geometry).width <= 1.6 * nominal + 2


def test_a_line_past_the_limit_is_refused():
    with pytest.raises(ImageError, match="limit"):
        prepare(Image.new("L", (20_000, 1)), Geometry())


@pytest.mark.parametrize("invert", [False, True])
def test_one_small_symbol_on_a_long_line_is_not_erased(invert):
    pixels = np.full((32, 1200), 240, np.uint8)
    pixels[8:24, 20:23] = 30
    line = prepare(Image.fromarray(~pixels if invert else pixels), Geometry()).pixels[0]
    assert line[16, [21, 600]] == pytest.approx([255, 0], abs=1)


def test_a_light_rim_does_not_turn_a_dark_ground_into_ink():
    framed = ImageOps.expand(strokes(paper=0, ink=255, thickness=1).crop((2, 2, 94, 30)), 2, 255)
    line = prepare(framed, Geometry()).pixels[0]
    assert (line[16, 8], line[16, 12]) == (255, 0)


def test_text_as_bright_as_its_ground_is_told_by_its_colour():
    image = ImageOps.colorize(strokes(255, 0), black=(255, 0, 0), white=(0, 130, 0))
    assert np.ptp(image.convert("L").getextrema()) < 3
    line = prepare(image, Geometry()).pixels[0]
    assert (line[16, 8], line[16, 12]) == (255, 0)
