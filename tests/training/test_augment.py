import numpy as np
import pytest
import torch

from crnn.training.data.augment import augment, augment_lines
from crnn.training.recognizer.settings import AugmentSettings


def bars(widths, columns=192):
    """Lines with ink at their two ends."""
    images = torch.zeros(len(widths), 1, 32, columns, dtype=torch.uint8)
    for image, width in zip(images, widths, strict=True):
        image[:, 8:24, :4] = image[:, 8:24, width - 4 : width] = 255
    return images, np.array(widths)


def test_the_resampling_itself_moves_nothing():
    images, widths = bars([192, 101])
    result, _ = augment(images, widths, AugmentSettings(shift=1e-9))
    torch.testing.assert_close(result, images.float(), atol=0.1, rtol=0)


def test_text_stays_whole_and_inside_the_frames_that_the_loss_sees():
    torch.manual_seed(0)
    images, before = bars([192, 180, 120, 60] * 25)
    config = AugmentSettings(stretch=0.3, margin=1, zoom=0.2, shrink=0.2)
    result, after = augment(images, before, config)
    assert (before <= after).all()
    for line, width in zip(result[:, 0, 16] > 127, after, strict=True):
        assert line[:width].int().diff(prepend=torch.zeros(1)).eq(1).sum() == 2
        assert not line[width:].any()


@pytest.mark.parametrize("name", AugmentSettings.__struct_fields__)
def test_each_distortion_differs_from_line_to_line(name):
    torch.manual_seed(0)
    images, widths = bars([150] * 16)
    images[images > 0] = 200
    result, _ = augment(images, widths, AugmentSettings(**{name: 0.4}))
    assert result.isfinite().all()
    assert result.std(dim=0).max() > 5


@pytest.mark.parametrize("preset", ["none", "print", "handwriting", "scene"])
def test_the_preview_follows_its_seed(preset):
    line = np.random.default_rng(0).integers(0, 256, (3, 32, 90), np.uint8)
    (first,), (again,), (other,) = (augment_lines([line], preset, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.array_equal(first, other) == np.array_equal(first, line) == (preset == "none")
