"""Estimates a character n-gram model: interpolated, modified Kneser-Ney (Chen and Goodman)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn.alphabet import SPACE_TOKENS
from crnn.errors import CrnnError

DEFAULT_ORDER = 6
MAX_ORDER = 12

_MARKS = ("<unk>", "<s>", "</s>")
_BEGIN, _END = 1, 2
_NEVER = -99.0
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


class _Grams(NamedTuple):
    """The distinct n-grams of one order."""

    prefix: Ints
    """The index, one order down, of the n-gram without its last token."""
    suffix: Ints
    """The same without its first token."""
    token: Ints
    counts: Ints


def estimate_arpa(sentences: Sequence[str], order: int) -> Iterator[str]:
    """An ARPA file, in pieces. The sentences have no white space but plain spaces."""
    if not 1 <= order <= MAX_ORDER:
        raise CrnnError(f"--order must be from 1 to {MAX_ORDER}, not {order}")
    vocabulary, tokens = _tokenize(sentences)
    orders = _count(tokens, len(vocabulary), order)
    return _arpa(vocabulary, orders, *_smooth(orders))


def _tokenize(sentences: Sequence[str]) -> tuple[list[str], Ints]:
    points = np.frombuffer("\n".join(["", *sentences, ""]).encode("utf-32-le"), "<u4")
    breaks = np.flatnonzero(points == ord("\n"))
    symbols = np.setdiff1d(points, ord("\n"))
    tokens = np.searchsorted(symbols, points) + len(_MARKS)
    tokens[breaks] = _BEGIN
    names = [SPACE_TOKENS[0] if point == ord(" ") else chr(point) for point in symbols]
    return [*_MARKS, *names], np.insert(tokens, breaks[1:], _END)[:-1]


def _count(tokens: Ints, size: int, order: int) -> list[_Grams]:
    empty = np.zeros(size, np.int64)
    orders = [_Grams(empty, empty, np.arange(size), np.bincount(tokens, minlength=size))]
    ending_at = tokens  # The id of the n-gram that ends at each place, or -1.
    while len(orders) < order:
        places = np.flatnonzero((ending_at[:-1] >= 0) & (tokens[1:] != _BEGIN)) + 1
        if not len(places):
            break
        pairs = ending_at[places - 1] * size + tokens[places]
        keys, ids, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        suffix = np.empty_like(keys)
        suffix[ids] = ending_at[places]
        orders.append(_Grams(keys // size, suffix, keys % size, counts))
        ending_at = np.full_like(tokens, -1)
        ending_at[places] = ids
    return orders


def _adjusted_counts(orders: list[_Grams]) -> Iterator[Ints]:
    """Below the top order, an n-gram counts the different tokens before it, if there can be any."""
    for grams, longer in pairwise(orders):
        before = np.bincount(longer.suffix, minlength=len(grams.counts))
        yield np.where(before, before, grams.counts)
    yield orders[-1].counts.copy()


def _discounts(counts: Ints) -> Floats:
    """For counts of 0, 1, 2 and more. Small texts and unigrams have too few rare n-grams."""
    having = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not having.all():
        return _FALLBACK_DISCOUNTS
    times = np.arange(1, 4)
    scale = having[0] / (having[0] + 2 * having[1])
    discounts = times - (times + 1) * scale * having[1:] / having[:-1]
    return np.append(0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS


def _smooth(orders: list[_Grams]) -> tuple[list[Floats], list[Floats]]:
    """Log10 probabilities, and the back-off weights of every order but the top one."""
    lower = np.array([1 / (len(orders[0].token) - 1)])  # Uniform over all but <s>.
    log_probs, backoffs = [], []
    for grams, counts in zip(orders, _adjusted_counts(orders), strict=True):
        counts[grams.token == _BEGIN] = 0
        discounts = _discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(grams.prefix, counts, len(lower))
        spared = np.bincount(grams.prefix, discounts, len(lower))
        backoff = np.divide(spared, totals, out=np.ones(len(lower)), where=totals > 0)
        own = (counts - discounts) / totals[grams.prefix]
        lower = own + backoff[grams.prefix] * lower[grams.suffix]
        log_probs.append(np.where(grams.token == _BEGIN, _NEVER, np.log10(lower)))
        backoffs.append(np.log10(backoff))
    return log_probs, backoffs[1:]


def _arpa(
    vocabulary: list[str], orders: list[_Grams], log_probs: list[Floats], backoffs: list[Floats]
) -> Iterator[str]:
    yield "\\data\\\n"
    yield from (f"ngram {n}={len(grams.token)}\n" for n, grams in enumerate(orders, start=1))
    names = vocabulary
    for index, grams in enumerate(orders):
        if index:
            pairs = zip(grams.prefix.tolist(), grams.token.tolist(), strict=True)
            names = [f"{names[prefix]} {vocabulary[token]}" for prefix, token in pairs]
        columns = [log_probs[index].tolist(), names]
        row = "{:.6f}\t{}\n"
        if index < len(backoffs):
            columns.append(backoffs[index].tolist())
            row = "{:.6f}\t{}\t{:.6f}\n"
        yield f"\n\\{index + 1}-grams:\n"
        yield "".join(map(row.format, *columns))
    yield "\n\\end\\\n"
