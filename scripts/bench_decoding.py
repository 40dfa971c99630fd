"""Times the decoders beside their peers on a model's emissions, and measures what they gain.

    pip install fast-ctc-decode flashlight-text
    python scripts/bench_decoding.py --model RUN --train DATASET --val DATASET [--text FILE]

Speeds are for one thread and one call a line, from Python. A peer that is not installed is left
out, and so are the peers for a right-to-left model.
"""

import argparse
import importlib.util
import itertools
import math
import random
import string
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

import crnn
from crnn.cli.main import main as crnn_command
from crnn.cli.progress import read_samples
from crnn.data.dataset import read_dataset
from crnn.decoding.alignment import align
from crnn.decoding.calibration import fit_calibration, outcomes
from crnn.decoding.language_model import LanguageModel
from crnn.decoding.options import DecoderOptions, make_decoder
from crnn.evaluation.counts import ErrorCounts
from crnn.text import TextRules

WIDTHS = (16, 100)
FOLDS = 5


def timed(work, repeats=1):
    """The result, and the least CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


class Lines:
    def __init__(self, model, dataset):
        recognizer = crnn.load(model)
        self.spec = msgspec.structs.replace(recognizer.spec, calibration=None)
        read = list(read_samples(read_dataset(dataset), recognizer.emissions))
        self.emissions = [emissions for _, emissions in read]
        self.arrays = [np.ascontiguousarray(line.log_probs) for line in self.emissions]
        self.labels = [self.spec.text.apply(sample.text) for sample, _ in read]

    def cer(self, texts):
        counts = map(ErrorCounts.of, self.labels, map(self.spec.text.apply, texts))
        return sum(counts, ErrorCounts()).cer

    def log_likelihoods(self, texts):
        raw = msgspec.structs.replace(self.spec, text=TextRules("none", "keep"))
        pairs = zip(self.emissions, texts, strict=True)
        return np.array([align(line, text, raw).score for line, text in pairs])

    def ours(self, width=None, **options):
        """With every reading of the beam, as `crnn.BeamDecoder` gives by default."""
        alphabet, direction = self.spec.alphabet, self.spec.direction
        if width:
            decoder = crnn.BeamDecoder(alphabet, width, direction=direction, **options)
        else:
            decoder = crnn.GreedyDecoder(alphabet, direction)
        return timed(lambda: [decoder(array)[0].text for array in self.arrays], repeats=3)

    def fast_ctc_decode(self, width):
        from fast_ctc_decode import beam_search

        names, probs = ["", *self.spec.alphabet.symbols], [np.exp(array) for array in self.arrays]
        return timed(lambda: [beam_search(line, names, width, 1e-3)[0] for line in probs], 2)

    def flashlight(self, width, arpa, weight):
        from flashlight.lib.text import decoder as fl
        from flashlight.lib.text.decoder.kenlm import KenLM
        from flashlight.lib.text.dictionary import Dictionary

        alphabet = self.spec.alphabet
        names = ["<blank>", *(symbol.replace(" ", "<space>") for symbol in alphabet.symbols)]
        # It tries 8 tokens a frame, drops what is 10 nats behind, and weighs log10 scores.
        settings = (width, 8, 10, weight * math.log(10), 0, True, fl.CriterionType.CTC)
        model = KenLM(str(arpa), Dictionary(names))
        decoder = fl.LexiconFreeDecoder(fl.LexiconFreeDecoderOptions(*settings), model, 0, 0, [])

        def read(array):
            best = max(decoder.decode(array.ctypes.data, *array.shape), key=lambda one: one.score)
            return alphabet.decode(label for label, _ in itertools.groupby(best.tokens))

        return timed(lambda: list(map(read, self.arrays)))


def compare_decoders(lines, arpa):
    def has(peer):
        return lines.spec.direction == "ltr" and importlib.util.find_spec(peer)

    def row(name, result, versus=""):
        texts, seconds = result
        cer = lines.cer(texts)
        removed = 1 - cer / max(lines.cer(greedy[0]), 1e-9)
        return [name, f"{len(texts) / seconds:,.0f}", f"{cer:.2%}", f"{removed:.0%}", versus]

    greedy, model = lines.ours(), LanguageModel(arpa)
    rows = [row("Greedy", greedy)]
    for width in WIDTHS:
        ours = lines.ours(width)
        rows.append(row(f"Beam {width}", ours))
        if has("fast_ctc_decode"):
            peer = lines.fast_ctc_decode(width)
            gaps = lines.log_likelihoods(ours[0]) - lines.log_likelihoods(peer[0])
            versus = (
                f"{peer[1] / ours[1]:.1f}x; more probable on {sum(gaps > 1e-4)} lines, "
                f"less on {sum(gaps < -1e-4)}"
            )
            rows.append(row(f"fast-ctc-decode {width}", peer, versus))
    for width in WIDTHS:
        ours = lines.ours(width, lm=model)
        rows.append(row(f"Beam {width}, model", ours))
        if has("flashlight"):
            peer = lines.flashlight(width, arpa, model.default_weights.weight)
            rows.append(row(f"flashlight-text {width}, model", peer, f"{peer[1] / ours[1]:.1f}x"))
    table(["Decoder", "Lines a second", "CER", "Errors removed", "crnn against it"], rows)


def calibration_error(examples):
    """Over ten bins of equal width."""
    confidence, right = np.array(examples).T
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(bins)


def compare_confidences(lines, arpa):
    """Each fifth of the lines is read with the calibration that the others give."""

    def read(indices, options, calibration=None):
        decoder = make_decoder(
            msgspec.structs.replace(lines.spec, calibration=calibration), options
        )
        return [decoder(lines.emissions[index])[0] for index in indices]

    everything = range(len(lines.labels))
    folds = [everything[start::FOLDS] for start in range(FOLDS)]
    raw, calibrations = read(everything, DecoderOptions()), []
    for fold in folds:
        others = [index for index in everything if index not in fold]
        labels = [lines.labels[index] for index in others]
        calibrations.append(fit_calibration([raw[index] for index in others], labels))
    rows = []
    for name, options, fitted in [
        ("Greedy, uncalibrated", DecoderOptions(), [None] * FOLDS),
        ("Greedy", DecoderOptions(), calibrations),
        ("Beam", DecoderOptions(kind="beam"), calibrations),
        ("Beam, model", DecoderOptions(lm=str(arpa)), calibrations),
    ]:
        parts = [read(fold, options, one) for fold, one in zip(folds, fitted, strict=True)]
        labels = [lines.labels[index] for fold in folds for index in fold]
        levels = outcomes(list(itertools.chain(*parts)), labels)
        rows.append([name, *(f"{calibration_error(level):.3f}" for level in levels)])
    table(["Expected calibration error", "Symbol", "Word", "Line"], rows)


def time_set_up(folder, text):
    draw = random.Random(0)
    words = (
        "".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 12))) for _ in range(10**5)
    )
    lexicon, arpa = folder / "words.txt", folder / "text.arpa"
    lexicon.write_text("\n".join(words))
    alphabet = crnn.Alphabet.named("ascii")
    jobs = {"Load a lexicon of 100,000 words": lambda: crnn.BeamDecoder(alphabet, lexicon=lexicon)}
    if text:
        name = f"`crnn lm` on {text.stat().st_size / 1e6:.1f} MB"
        jobs[name] = lambda: crnn_command(["lm", str(text), "-o", str(arpa)])
        jobs["Load that model"] = lambda: LanguageModel(arpa)
    table(["Job", "CPU seconds"], [[name, f"{timed(job)[1]:.2f}"] for name, job in jobs.items()])


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--train", required=True, help="its labels make the language model")
    parser.add_argument("--val", required=True, nargs="+")
    parser.add_argument("--text", type=Path, help="a long text, to time `crnn lm` on")
    args = parser.parse_args()
    lines = Lines(args.model, args.val)
    frames = np.mean([len(array) for array in lines.arrays])
    print(
        f"{len(lines.labels)} lines, {frames:.0f} frames, {lines.spec.alphabet.classes} classes\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        arpa = Path(folder, "labels.arpa")
        crnn_command(["lm", args.train, "--model", args.model, "-o", str(arpa)])
        compare_decoders(lines, arpa)
        compare_confidences(lines, arpa)
        time_set_up(Path(folder), args.text)


if __name__ == "__main__":
    main()
