"""The symbols to offer beside a keyboard."""

import itertools
from collections import Counter
from collections.abc import Iterable

SIZE = 24
_USUAL = "ſ’–—“”‘„«»ßæœéèäöüç§°£€"


def palette(texts: Iterable[str]) -> list[str]:
    """The commonest that the texts have beyond ASCII, then those that old print often needs."""
    counts = Counter(itertools.chain.from_iterable(texts))
    seen = [c for c, _ in counts.most_common() if not c.isascii() and c.isprintable()]
    return sorted(
        list(dict.fromkeys([*seen[: SIZE - 4], *_USUAL]))[:SIZE], key=lambda c: (not c.isalpha(), c)
    )
