"""Word accuracy of `+experiment=words` on scene text, alone and with a lexicon for each image.

    python scripts/bench_words.py ../shared/data/words [OVERRIDE...]

DATA has `train.tsv` and `val.tsv`. Only 0-9 and a-z are compared, ignoring case. Each lexicon is
the true word and 49 others from the labels.
"""

import argparse
import random
import tempfile
from pathlib import Path

from measuring import TRAIN, measure

import crnn
from crnn.data.dataset import read_dataset
from crnn.evaluation.scoring import scene_text
from crnn.reading.recognizer import best

LEXICON_SIZE = 50


def report(data: Path, model: Path) -> None:
    recognizer, val = crnn.load(model), read_dataset(data / "val.tsv")
    words = {scene_text(sample.text) for sample in [*read_dataset(data / "train.tsv"), *val]}
    rng, alphabet = random.Random(0), recognizer.spec.alphabet
    free = guided = 0
    for sample, line in zip(val, recognizer.emissions(s.image for s in val), strict=True):
        truth = scene_text(sample.text)
        entries = [truth, *rng.sample(sorted(words - {truth, ""}), LEXICON_SIZE - 1)]
        cased = [case(entry) for entry in entries for case in (str.lower, str.upper, str.title)]
        decoder = crnn.BeamDecoder(alphabet, nbest=1, lexicon=cased, whole_line=True)
        free += scene_text(best(recognizer.decoder(line)).text) == truth
        guided += scene_text(best(decoder(line)).text) == truth
    print(f"| Images | No lexicon | {LEXICON_SIZE} words |\n|--:|--:|--:|")
    print(f"| {len(val)} | {free / len(val):.1%} | {guided / len(val):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("overrides", nargs="*", help="for the trainer")
    args = parser.parse_args()
    # Part of `train.tsv` is held out, so that `val.tsv` has no say in which weights are kept.
    data = ["dataset=mixed", f"dataset.train={args.data / 'train.tsv'}", "dataset.val_share=0.05"]
    with tempfile.TemporaryDirectory() as run:
        measure([*TRAIN, "+experiment=words", *data, "minutes=15", f"out={run}", *args.overrides])
        report(args.data, Path(run))


if __name__ == "__main__":
    main()
