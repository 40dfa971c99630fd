"""Times the CTC loss and its gradient beside torch's, and compares both with float64.

    python scripts/bench_loss.py [--device cuda] [--threads 1 2] [--dtype bfloat16]

Every time is that of `loss(...).backward()` from raw scores, so torch's includes `log_softmax`.
"""

import argparse
import statistics
import time

import torch
import torch.nn.functional as F

import crnn

# T, N, C, L: words, three sizes of line, and two large alphabets.
SHAPES = [
    (26, 64, 37, 8),
    (150, 64, 28, 40),
    (200, 32, 100, 50),
    (800, 16, 100, 200),
    (80, 64, 6625, 20),
    (150, 64, 5000, 20),
]
LONG_SHAPE = (4000, 2, 100, 1000)


def make_batch(shape, ragged, device="cpu", dtype=torch.float32):
    frames, samples, classes, length = shape
    torch.manual_seed(0)
    share = torch.rand(samples) / 2 + 0.5 if ragged else torch.ones(samples)
    lengths = (share * length).int()
    labels = torch.randint(1, classes, (int(lengths.sum()),), dtype=torch.int32)
    scores = torch.randn(frames, samples, classes).to(device, dtype).requires_grad_()
    return scores, labels, (share * frames).int(), lengths


def ours(scores, *rest):
    return crnn.ctc_loss(scores, *rest, reduction="sum")


def torch_loss(scores, *rest, reduction="sum"):
    real = torch.promote_types(scores.dtype, torch.float32)
    return F.ctc_loss(scores.log_softmax(2, dtype=real), *rest, reduction=reduction)


def contenders(batch):
    """On a GPU, torch takes cuDNN for int32 labels on the host and inputs of full length."""
    scores, labels, frames, lengths = batch
    native = (scores, labels.long().to(scores.device), frames.long(), lengths.long())
    entries = {"crnn": (ours, batch), "torch": (torch_loss, native)}
    if scores.is_cuda and "Cudnn" in torch_loss(*batch, reduction="none").grad_fn.name():
        entries["cuDNN"] = (torch_loss, batch)
    return entries


def gradient(loss, batch):
    scores = batch[0]
    scores.grad = None
    loss(*batch).backward()
    if scores.is_cuda:
        torch.cuda.synchronize()
    return scores.grad


def milliseconds(entries, seconds):
    """Medians. The contenders take turns, so that a busy machine slows them alike."""
    times = {name: [] for name in entries}
    for _ in range(3):
        for name, entry in entries.items():
            gradient(*entry)  # warms up
            end = time.perf_counter() + seconds / 3
            while (start := time.perf_counter()) < end:
                gradient(*entry)
                times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(values) for name, values in times.items()}


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def label_of(shape):
    return ", ".join(map(str, shape))


def print_speeds(args):
    peers = ["torch", "cuDNN"] if args.device == "cuda" else ["torch"]
    columns = [f"{name}, ms" for name in [*peers, "crnn"]]
    print_header("T, N, C, L", "Lengths", "Threads", *columns, "Ratio")
    for shape in SHAPES:
        for ragged in (False, True):
            entries = contenders(make_batch(shape, ragged, args.device, getattr(torch, args.dtype)))
            for threads in args.threads if args.device == "cpu" else args.threads[:1]:
                torch.set_num_threads(threads)
                ms = milliseconds(entries, args.seconds)
                cells = [f"{ms[name]:.3g}" if name in ms else "-" for name in [*peers, "crnn"]]
                ratio = min(ms[name] for name in peers if name in ms) / ms["crnn"]
                kind = "ragged" if ragged else "full"
                print_row(label_of(shape), kind, threads, *cells, f"{ratio:.1f}x")


def print_errors(device):
    print_header("T, N, C, L", "torch, largest gradient error", "crnn")
    for shape in [*SHAPES, LONG_SHAPE]:
        batch = make_batch(shape, ragged=False, device=device)
        entries = contenders(batch)
        scores, *rest = entries["torch"][1]
        exact = gradient(torch_loss, (scores.detach().double().requires_grad_(), *rest))
        errors = [(gradient(*entries[name]) - exact).abs().max() for name in ("torch", "crnn")]
        print_row(label_of(shape), *[f"{error:.1e}" for error in errors])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default="float32")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each figure")
    args = parser.parse_args()
    hardware = torch.cuda.get_device_name() if args.device == "cuda" else "CPU"
    print(f"torch {torch.__version__}, {hardware}, {args.dtype} scores")
    print_speeds(args)
    print_errors(args.device)


if __name__ == "__main__":
    main()
