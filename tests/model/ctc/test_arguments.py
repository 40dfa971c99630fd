"""crnn.ctc_loss takes what F.ctc_loss takes, and refuses what would crash a kernel."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

import crnn
from crnn.model.ctc import devices
from tests.model.ctc.batches import loss_and_gradient, random_batch

SCORES, LABELS, FRAMES, LENGTHS = random_batch([12, 9, 7], [4, 0, 3], 6)
PADDED = pad_sequence(LABELS.split(LENGTHS.tolist()), batch_first=True, padding_value=-1)


def strided(tensor):
    return tensor.repeat_interleave(2, -1)[..., ::2]


def test_the_signature_is_torchs():
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert parameters(crnn.ctc_loss) == parameters(F.ctc_loss)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    "arguments",
    [
        (SCORES, LABELS, FRAMES, LENGTHS),
        (SCORES, LABELS.int(), FRAMES.int(), LENGTHS.int()),
        (SCORES, LABELS.float(), FRAMES[:, None], LENGTHS[:, None]),
        (SCORES, strided(LABELS), strided(FRAMES), strided(LENGTHS)),
        (SCORES, PADDED, (12, 9, 7), (4, 0, 3)),
        (SCORES, strided(PADDED), [12, 9, 7], [4, 0, 3]),
        (SCORES[:, 0], LABELS[:4], FRAMES[0], LENGTHS[0]),
        (SCORES[:, 0], LABELS[:4], (12,), (4,)),
    ],
)
def test_log_probabilities_give_torchs_loss_and_gradient(real_device, arguments, reduction):
    scores, *rest = arguments
    log_probs = scores.log_softmax(-1)
    # torch misreads strided labels.
    plain = rest[0].contiguous(), *rest[1:]
    expected = loss_and_gradient("cpu", log_probs, *plain, reduction=reduction, loss=F.ctc_loss)
    moved = [item.to(real_device) if torch.is_tensor(item) else item for item in rest]
    for given in (scores, log_probs):
        actual = loss_and_gradient(real_device, given, *moved, reduction=reduction)
        torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"targets": LABELS.index_fill(0, torch.tensor(5), 6)},
            "sample 2 .* label 6 at position 1",
        ),
        ({"targets": torch.full((7,), -1)}, "label -1"),
        ({"targets": torch.full((7,), 2**32 + 1)}, "label 4294967297"),
        ({"targets": torch.full((7,), 3), "blank": 3}, "exclude the blank, 3"),
        ({"targets": torch.full((7,), 1.5)}, "whole numbers"),
        ({"targets": LABELS[:6]}, "add up to 7, but there are 6"),
        ({"target_lengths": [4, 0, 2]}, "add up to 6, but there are 7"),
        ({"target_lengths": [5, -1, 3]}, "target length -1"),
        ({"targets": PADDED[:, :3]}, "target length 4"),
        ({"targets": PADDED[:2]}, "need 3 rows"),
        ({"targets": PADDED[None]}, "1-D or padded in 2-D"),
        ({"input_lengths": [13, 9, 7]}, "input length 13.* T = 12"),
        ({"input_lengths": [12, -1, 7]}, "input length -1"),
        ({"input_lengths": FRAMES.float()}, "must be integers"),
        ({"log_probs": SCORES.transpose(0, 1)}, "N = 12 samples, but there are 3"),
        ({"log_probs": SCORES[:0]}, "each size from 1"),
        ({"log_probs": SCORES[None]}, r"must be \[T, N, C\]"),
        ({"log_probs": SCORES.long()}, "not torch.int64"),
        ({"blank": 6}, "blank must be"),
        ({"blank": -1}, "blank must be"),
        ({"reduction": "avg"}, "reduction must be"),
    ],
)
def test_bad_input_is_refused(real_device, change, message):
    arguments = {"targets": LABELS, "input_lengths": FRAMES, "target_lengths": LENGTHS, **change}
    scores = arguments.pop("log_probs", SCORES).to(real_device)
    with pytest.raises(ValueError, match=message):
        crnn.ctc_loss(scores, **arguments)


def test_labels_may_be_reused_before_backward():
    _, expected = loss_and_gradient("cpu", SCORES, LABELS, FRAMES, LENGTHS, reduction="sum")
    scores, labels, frames = SCORES.clone().requires_grad_(), LABELS.clone(), FRAMES.clone()
    loss = crnn.ctc_loss(scores, labels, frames, LENGTHS, reduction="sum")
    labels.resize_(1000).fill_(99)
    frames.resize_(1000).fill_(99)
    loss.backward()
    assert scores.grad.equal(expected)


def test_a_device_without_a_kernel_goes_through_the_cpu(monkeypatch, real_device):
    expected = loss_and_gradient("cpu", SCORES, LABELS, FRAMES, LENGTHS)
    monkeypatch.setattr(devices, "has_kernels", lambda _: False)
    actual = loss_and_gradient(real_device, SCORES, LABELS, FRAMES, LENGTHS)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
