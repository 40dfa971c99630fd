from collections import OrderedDict

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import crnn
from crnn.cli.main import main
from crnn.data.sample import ImageFile


class Bidirectional(nn.Module):
    def __init__(self, inputs, hidden, outputs):
        super().__init__()
        self.rnn = nn.LSTM(inputs, hidden, bidirectional=True)
        self.embedding = nn.Linear(2 * hidden, outputs)

    def forward(self, x):
        return self.embedding(self.rnn(x)[0])


class Foreign(nn.Module):
    """crnn.pytorch's layers and names, written from its description."""

    def __init__(self, classes=37, hidden=256):
        super().__init__()
        layers, sizes = OrderedDict(), [1, 64, 128, 256, 256, 512, 512, 512]
        for i in range(7):
            layers[f"conv{i}"] = nn.Conv2d(*sizes[i : i + 2], 3 if i < 6 else 2, padding=int(i < 6))
            nn.init.kaiming_normal_(layers[f"conv{i}"].weight)
            if i in (2, 4, 6):
                layers[f"batchnorm{i}"] = norm = nn.BatchNorm2d(sizes[i + 1])
                norm.running_mean.normal_(0, 0.3)
                norm.running_var.uniform_(0.5, 2)
            layers[f"relu{i}"] = nn.ReLU()
            if i in (0, 1, 3, 5):
                layers[f"pool{i}"] = nn.MaxPool2d(2) if i < 2 else nn.MaxPool2d(2, (2, 1), (0, 1))
        self.cnn = nn.Sequential(layers)
        self.rnn = nn.Sequential(
            Bidirectional(512, hidden, hidden), Bidirectional(hidden, hidden, classes)
        )

    def forward(self, x):
        return self.rnn(self.cnn(x).squeeze(2).permute(2, 0, 1))


def test_imported_weights_score_as_they_did(tmp_path):
    torch.manual_seed(0)
    network = Foreign().eval()
    assert sum(parameter.numel() for parameter in network.parameters()) == 8_331_301
    old = {f"module.{k}": v for k, v in network.state_dict().items() if "num_batches" not in k}
    torch.save(old, tmp_path / "crnn.pth", _use_new_zipfile_serialization=False)
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 75), np.uint8))
    image.save(tmp_path / "word.png")

    assert main(["import", str(tmp_path / "crnn.pth"), "-o", str(tmp_path / "model")]) == 0

    (actual,) = crnn.load(tmp_path / "model").emissions([ImageFile(tmp_path / "word.png")])
    pixels = torch.tensor(np.asarray(image.resize((100, 32), Image.Resampling.BILINEAR)))
    expected = network((pixels[None, None] / 255 - 0.5) / 0.5).log_softmax(-1)[:, 0]
    assert len(expected) == 26
    np.testing.assert_allclose(actual.log_probs, expected.detach(), atol=2e-5)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [([], 2, "has 3 symbols and the alphabet has 36"), (["--alphabet", "cAb"], 0, "wrote")],
)
def test_the_alphabet_must_fit(tmp_path, capsys, options, status, message):
    torch.save(Foreign(classes=4, hidden=8).state_dict(), tmp_path / "a.pth")
    output = tmp_path / "a.safetensors"
    assert main(["import", str(tmp_path / "a.pth"), "-o", str(output), *options]) == status
    assert message in capsys.readouterr().err
    assert output.exists() == (status == 0)


def test_other_weights_are_refused(tmp_path, capsys):
    torch.save(nn.Linear(2, 2).state_dict(), tmp_path / "a.pth")
    assert main(["import", str(tmp_path / "a.pth"), "-o", str(tmp_path / "m")]) == 2
    assert "not from crnn.pytorch" in capsys.readouterr().err
