"""One plan for every kernel: each SIMD level, the CUDA source under emulation, and a GPU."""

import itertools
import math

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import crnn
from tests.model.ctc.batches import (
    TWO_FRAMES,
    assert_equals_float64,
    loss_and_gradient,
    one_sample,
    random_batch,
    torch_loss,
)

DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


@st.composite
def batches(draw):
    samples = draw(
        st.lists(st.tuples(st.integers(0, 50), st.integers(0, 35)), min_size=1, max_size=3)
    )
    frames, lengths = zip(*samples, strict=True)
    classes = draw(st.integers(2, 70))
    blank = draw(st.integers(0, classes - 1))
    spread, seed = draw(st.sampled_from([0.0, 1.0, 8.0])), draw(st.integers(0, 99))
    return random_batch(frames, lengths, classes, blank, spread, seed), blank


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(batches(), st.sampled_from(["none", "sum", "mean"]))
def test_any_batch_equals_float64(device, batch_and_blank, reduction):
    batch, blank = batch_and_blank
    assert_equals_float64(device, *batch, blank=blank, reduction=reduction)


@pytest.mark.parametrize("label", [[], [1], [1, 1], [2, 1], [1, 2, 1], [2, 2, 1]])
def test_cost_is_the_sum_over_every_path(device, label):
    scores = random_batch([5], [0], 3)[0]
    probabilities = scores[:, 0].double().softmax(1).tolist()
    total = sum(
        math.prod(frame[c] for frame, c in zip(probabilities, path, strict=True))
        for path in itertools.product(range(3), repeat=5)
        if [c for c, _ in itertools.groupby(path) if c] == label
    )
    cost, _ = loss_and_gradient(device, scores, torch.tensor(label), [5], [len(label)])
    assert cost.item() == pytest.approx(-math.log(total), rel=1e-6)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_type_of_score(device, dtype):
    scores, *rest = random_batch([40, 25, 3], [17, 4, 9], 300, spread=4)
    assert_equals_float64(device, scores.to(dtype), *rest)


@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e5, math.nan])
def test_half_gradients_are_rounded_float_ones(device, dtype, scale):
    scores, *rest = random_batch([12, 9], [4, 3], 40, spread=5)
    scores[0, 0, :3] = torch.tensor([1e-7, -6e4, -math.inf])

    def gradient(scores):
        scores = scores.to(device).requires_grad_()
        (scale * crnn.ctc_loss(scores, *rest, reduction="sum")).backward()
        return scores.grad

    expected = gradient(scores.to(dtype).float()).to(dtype)
    torch.testing.assert_close(gradient(scores.to(dtype)), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("lengths", [[6, 7, 8], [14, 15, 16], [31, 32, 33], [255, 256], [640, 3]])
def test_labels_around_a_vector_a_warp_and_a_block(device, lengths):
    frames = [length + length // 8 + 5 for length in lengths]
    batch = random_batch(frames, lengths, 50)
    assert torch_loss(*batch).isfinite()
    assert_equals_float64(device, *batch)


def test_a_table_of_several_launches(device):
    assert_equals_float64(device, *random_batch([5] * 200, [3] * 200, 9))


def test_a_label_of_one_class_repeated(device):
    assert_equals_float64(device, *random_batch([90, 79], [40, 40], 2))


def test_a_large_alphabet_with_one_dominant_class(device):
    scores, *rest = random_batch([6], [2], 20_000, spread=0)
    scores[:, :, 0] = 17
    assert_equals_float64(device, scores, *rest)


def test_the_dominant_blank_that_training_starts_with(device):
    scores, *rest = random_batch([800], [200], 30)
    scores[:, :, 0] += 10
    assert_equals_float64(device, scores, *rest)


def test_4000_frames(device):
    assert_equals_float64(device, *random_batch([4000], [30], 20, spread=3))


@pytest.mark.parametrize(
    ("rows", "label", "expected"),
    [
        (TWO_FRAMES, [1, 2], 2.4628584),
        (TWO_FRAMES, [], 3.4628584),
        ([[0, -150, 0, 0, 0]], [1], 151.38629),
        ([[3e38, 3e38]], [1], math.log(2)),
        ([[5], [7]], [], 0),
    ],
)
def test_known_costs(device, rows, label, expected):
    cost, _ = loss_and_gradient(device, *one_sample(rows, label))
    assert cost.item() == pytest.approx(expected, rel=1e-6)


def test_an_unlikely_label_keeps_its_gradient(device):
    _, gradient = loss_and_gradient(device, *one_sample([[0, -150, 0, 0, 0]], [1]))
    assert gradient.flatten().tolist() == pytest.approx([0.25, -1, 0.25, 0.25, 0.25])


def test_a_certain_label_costs_nothing(device):
    cost, gradient = loss_and_gradient(device, *one_sample([[0, 200, 0]], [1]))
    assert cost == 0
    assert not gradient.any()


@pytest.mark.parametrize("mask", [-1e30, -math.inf])
def test_masking_a_needed_class_costs_infinity(device, mask):
    scores, *rest = random_batch([30], [0], 5)
    scores[:, :, 2] = mask
    cost, gradient = loss_and_gradient(device, scores, torch.tensor([1, 2]), rest[1], [2])
    assert cost == math.inf
    assert not gradient.any()


@pytest.mark.parametrize("mask", [-1e30, -math.inf])
def test_masking_an_unneeded_class_is_removing_it(device, mask):
    scores, *rest = random_batch([30, 20], [8, 5], 6)
    masked = torch.cat([scores, torch.full((30, 2, 1), mask)], 2)
    cost, gradient = loss_and_gradient(device, masked, *rest)
    torch.testing.assert_close((cost, gradient[..., :6]), loss_and_gradient(device, scores, *rest))
    assert not gradient[..., 6].any()


def test_a_masked_blank_leaves_the_paths_without_one(device):
    cost, gradient = loss_and_gradient(device, *one_sample([[-math.inf, 0, 0]] * 3, [1, 2]))
    assert cost.item() == pytest.approx(math.log(8 / 2))
    assert gradient[:, 0, 1].tolist() == pytest.approx([-0.5, 0, 0.5], abs=1e-6)


@pytest.mark.parametrize(("zero_infinity", "expected"), [(False, math.inf), (True, 0)])
def test_a_label_too_long_leaves_the_others_alone(device, zero_infinity, expected):
    scores = torch.tensor(TWO_FRAMES).repeat(1, 2, 1)
    batch = scores, torch.tensor([1, 2, 1, 1]), [2, 2], [2, 2]
    cost, gradient = loss_and_gradient(device, *batch, zero_infinity=zero_infinity)
    assert cost.tolist() == pytest.approx([2.4628584, expected])
    assert gradient[:, :1].equal(loss_and_gradient(device, *one_sample(TWO_FRAMES, [1, 2]))[1])
    assert not gradient[:, 1].any()


@pytest.mark.parametrize("bad", [math.nan, -math.nan, math.inf])
@pytest.mark.parametrize("place", [0, 1, 19, 36, slice(None)])
def test_a_nan_spoils_its_own_sample_alone(device, bad, place):
    scores, _, *lengths = random_batch([6, 6, 1], [2, 2, 2], 37)
    rest = torch.tensor([1, 2] * 3), *lengths
    clean = loss_and_gradient(device, scores, *rest)
    scores[3, 1, place] = scores[0, 2, place] = bad
    cost, gradient = loss_and_gradient(device, scores, *rest, zero_infinity=True)
    assert cost[1:].isnan().all()
    assert gradient[:, 1].isnan().all()
    assert cost[0] == clean[0][0]
    assert gradient[:, 0].equal(clean[1][:, 0])


def test_a_frame_with_every_class_masked_is_nan(device):
    assert loss_and_gradient(device, *one_sample([[0, 0], [-math.inf] * 2], [1]))[0].isnan()


def test_padded_frames_are_never_read(device):
    scores, *rest = random_batch([9, 4], [3, 2], 7)
    clean = loss_and_gradient(device, scores, *rest)
    scores[4:, 1] = math.nan
    torch.testing.assert_close(loss_and_gradient(device, scores, *rest), clean, rtol=0, atol=0)
    assert not clean[1][4:, 1].any()


@pytest.mark.parametrize("order", [(1, 0, 2), (1, 2, 0), (2, 1, 0)])
def test_strided_scores(device, order):
    scores, *rest = random_batch([9, 7, 8], [3, 2, 4], 21)
    strided = torch.empty_permuted(scores.shape, order).copy_(scores)
    assert_equals_float64(device, strided, *rest)


def test_the_cost_alone_is_the_same(device):
    scores, *rest = random_batch([300, 20], [270, 5], 40)
    with torch.no_grad():
        cost = crnn.ctc_loss(scores.to(device), *rest, reduction="none")
    assert cost.cpu().equal(loss_and_gradient(device, scores, *rest)[0])


def test_backward_twice_scales_each_time(device):
    scores, *rest = random_batch([9, 7], [3, 2], 7)
    _, gradient = loss_and_gradient(device, scores, *rest, reduction="sum")
    scores = scores.to(device).requires_grad_()
    loss = crnn.ctc_loss(scores, *rest, reduction="sum")
    for times in (1, 2):
        (0.1 * loss).backward(retain_graph=True)
        torch.testing.assert_close(scores.grad.cpu(), 0.1 * times * gradient)


def test_the_same_batch_gives_the_same_bits(device):
    batch = random_batch([90, 80, 70], [40, 33, 20], 5)
    first, *others = (loss_and_gradient(device, *batch) for _ in range(3))
    torch.testing.assert_close(others, [first] * 2, rtol=0, atol=0)
