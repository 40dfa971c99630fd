"""Slow, plain references for the decoders, and inputs for them."""

import itertools
import math
from collections import defaultdict

import numpy as np

from crnn.decoding.kneser_ney import estimate_arpa
from crnn.text import to_logical

WIDE = 5000


def random_log_probs(seed, frames, symbols, spread=3):
    scores = np.random.default_rng(seed).normal(0, spread, (frames, len(symbols) + 1))
    return (scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)).astype(np.float32)


def peaked(frames, symbols, doubt=1e-4):
    """A frame is a symbol, `_` for the blank, or a dict of their probabilities."""
    probs = np.full((len(frames), len(symbols) + 1), doubt)
    for row, frame in zip(probs, frames, strict=True):
        for symbol, prob in (frame if isinstance(frame, dict) else {frame: 1}).items():
            row[("_" + symbols).index(symbol)] = prob
    return np.log(probs / probs.sum(axis=1, keepdims=True)).astype(np.float32)


def enumerate_texts(log_probs, symbols, direction="ltr"):
    """Every text's log-probability, from every path."""
    rows = np.exp(log_probs.astype(np.float64)).tolist()
    sums = defaultdict(float)
    for path in itertools.product(range(len(symbols) + 1), repeat=len(rows)):
        text = "".join(symbols[label - 1] for label, _ in itertools.groupby(path) if label)
        sums[text] += math.prod(row[label] for row, label in zip(rows, path, strict=True))
    return {to_logical(text, direction): math.log(prob) for text, prob in sums.items() if prob}


def assert_same_ranking(transcripts, expected):
    scores = [transcript.score for transcript in transcripts]
    assert scores == sorted(scores, reverse=True)
    assert sorted(transcript.text for transcript in transcripts) == sorted(expected)
    np.testing.assert_allclose(scores, [expected[t.text] for t in transcripts], atol=1e-4)


def write_character_model(path, sentences, order=3):
    path.write_text("".join(estimate_arpa(sentences, order)), encoding="utf-8")
    return path


def arpa_text(grams):
    """From {tokens: (log10 probability, back-off weight)}."""
    orders = range(1, max(map(len, grams)) + 1)
    rows = ["\\data\\", *(f"ngram {n}={sum(len(gram) == n for gram in grams)}" for n in orders)]
    for n in orders:
        rows += ["", f"\\{n}-grams:"]
        for gram, (prob, backoff) in grams.items():
            if len(gram) == n:
                rows.append(f"{prob}\t{' '.join(gram)}" + (f"\t{backoff}" if backoff else ""))
    return "\n".join([*rows, "", "\\end\\", ""])


class Backoff:
    """The ARPA format's definition, word for word."""

    def __init__(self, text):
        rows = [row.split("\t") for row in text.split("\n") if "\t" in row]
        self.probs = {tuple(row[1].split(" ")): float(row[0]) for row in rows}
        self.backoffs = {tuple(row[1].split(" ")): float(row[2]) for row in rows if len(row) > 2}
        self.order = max(map(len, self.probs))
        self.probs.setdefault(("<unk>",), -100)

    def log10(self, gram):
        gram = gram[-self.order :]
        if gram in self.probs:
            return self.probs[gram]
        return self.backoffs.get(gram[:-1], 0) + self.log10(gram[1:])

    def sentence(self, tokens):
        known = ("<s>", *(t if (t,) in self.probs else "<unk>" for t in tokens), "</s>")
        return sum(self.log10(known[: end + 1]) for end in range(1, len(known)))

    def characters(self, text):
        return self.sentence(["<space>" if symbol == " " else symbol for symbol in text])
