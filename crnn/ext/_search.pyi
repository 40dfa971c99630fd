from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# The text in the order of the frames, its CTC log-probability, its language score and its marks.
type Hypothesis = tuple[str, float, float, bytes]

def best_path(line: NDArray[np.float32], symbols: str, allowed: bytes, /) -> Hypothesis: ...
def align(line: NDArray[np.float32], symbols: str, labels: Sequence[int], /) -> Hypothesis: ...

class Ngram:
    def __init__(self, arpa: str, /) -> None: ...
    @property
    def order(self) -> int: ...
    @property
    def vocabulary(self) -> list[str]: ...
    def score(self, tokens: Sequence[int], /) -> float: ...

class Spelling:
    def __init__(
        self, model: Ngram, words: list[str], symbols: str, separators: Sequence[int], /
    ) -> None: ...

class Scorer:
    def __init__(
        self,
        model: Ngram,
        tokens: Sequence[int],
        spelling: Spelling | None,
        weight: float,
        bonus: float,
    ) -> None: ...
    def score(self, labels: Sequence[int], /) -> float: ...

class Pattern:
    def __init__(
        self,
        groups: Sequence[int],
        targets: Sequence[Sequence[Sequence[int]]],
        needs: Sequence[int],
        /,
    ) -> None: ...

class Lexicon:
    def __init__(
        self,
        entries: list[str],
        symbols: str,
        separators: Sequence[int],
        unspaced: Sequence[int],
        whole_line: bool,
        /,
    ) -> None: ...

class Search:
    def __init__(
        self,
        symbols: str,
        width: int,
        nbest: int,
        least_share: float,
        backwards: bool,
        allowed: Sequence[int],
        scorer: Scorer | None,
        pattern: Pattern | None,
        lexicon: Lexicon | None,
    ) -> None: ...
    def decode(
        self, lines: Sequence[NDArray[np.float32]], threads: int, /
    ) -> list[list[Hypothesis]]: ...
