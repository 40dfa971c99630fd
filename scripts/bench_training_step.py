"""Images a second of `+experiment=paper`, beside a plain float32 PyTorch loop with nn.CTCLoss.

    python scripts/bench_training_step.py [--steps N]

Both use the GPU if there is one. The plain loop gets its batches ready-made, in memory; ours is the
whole training command, timed by its own TensorBoard curve after the first interval.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import Tensor, nn

BATCH, CLASSES, LABEL_LENGTH = 64, 37, 8
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Plain(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def conv(inputs: int, outputs: int, norm: bool = False) -> list[nn.Module]:
            layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=not norm)
            return [layer, *[nn.BatchNorm2d(outputs)] * norm, nn.ReLU(inplace=True)]

        self.cnn = nn.Sequential(
            *[*conv(1, 64), nn.MaxPool2d(2), *conv(64, 128), nn.MaxPool2d(2)],
            *[*conv(128, 256), *conv(256, 256), nn.MaxPool2d((2, 1))],
            *[*conv(256, 512, norm=True), *conv(512, 512, norm=True), nn.MaxPool2d((2, 1))],
            *[nn.Conv2d(512, 512, 2), nn.ReLU(inplace=True)],
        )
        self.first, self.between = nn.LSTM(512, 256, bidirectional=True), nn.Linear(512, 256)
        self.second, self.head = nn.LSTM(256, 256, bidirectional=True), nn.Linear(512, CLASSES)

    def forward(self, images: Tensor) -> Tensor:
        x = self.between(self.first(self.cnn(images).squeeze(2).permute(2, 0, 1))[0])
        return self.head(self.second(x)[0]).log_softmax(-1)


def plain_rate(steps: int) -> float:
    network, criterion = Plain().to(DEVICE), nn.CTCLoss()
    optimizer = torch.optim.Adadelta(network.parameters())
    images, labels = torch.rand(BATCH, 1, 32, 100), torch.randint(1, CLASSES, (BATCH, LABEL_LENGTH))
    times = []
    for _ in range(steps):
        began = time.perf_counter()
        log_probs = network(images.to(DEVICE))
        lengths = [len(log_probs)] * BATCH, [LABEL_LENGTH] * BATCH
        loss = criterion(log_probs, labels.to(DEVICE), *lengths)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        times.append(time.perf_counter() - began)
    return BATCH / statistics.median(times[1:])


def our_rate(steps: int, folder: Path) -> float:
    data, out = folder / "data", folder / "run"
    words = ["--pattern", f"[0-9a-z]{{{LABEL_LENGTH}}}", "--style", "clean", "--count", "1024"]
    subprocess.run([sys.executable, "-m", "crnn", "synth", "-o", data, *words], check=True)
    settings = [f"dataset.train={data}", "dataset.val_share=0.02"]
    settings += [f"out={out}", f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"]
    settings += [f"trainer.log_every_n_steps={steps // 4}"]
    train = [sys.executable, "-m", "crnn.train", "+experiment=paper"]
    subprocess.run([*train, *settings], check=True, stdout=sys.stderr)
    curve = EventAccumulator(str(out / "tensorboard")).Reload().Scalars("train/lines_per_second")
    return statistics.median(point.value for point in curve[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400 if DEVICE == "cuda" else 16)
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as folder:
        ours = our_rate(steps, Path(folder))
    plain = plain_rate(steps)
    print("| Device | Plain loop, images/s | crnn, images/s | Ratio |\n|---|---|---|---|")
    print(f"| {DEVICE} | {plain:,.0f} | {ours:,.0f} | {ours / plain:.1f}x |")


if __name__ == "__main__":
    main()
