"""An endless dataset of rendered lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from random import Random
from typing import overload

from PIL import Image

from crnn.alphabet import describe_symbol
from crnn.data.sample import Sample
from crnn.data.synth.faces import Face
from crnn.data.synth.fonts import Fonts
from crnn.data.synth.glyphs import can_shape, type_of
from crnn.data.synth.handwriting import render_handwriting
from crnn.data.synth.options import Medium, Style, SynthOptions, listed
from crnn.data.synth.printed import render_clean, render_print, render_receipt
from crnn.data.synth.scene import render_scene
from crnn.data.synth.scripts import is_invisible, is_mark, is_typable, needs_shaping
from crnn.data.synth.texts import Material, Texts
from crnn.errors import CrnnError, tell
from crnn.text import Direction, direction_of

_TYPED_SHARE = 0.45
"""Of `print` lines. The rest are typeset."""
_ATTEMPTS = 1000
_RENDERERS = {
    "clean": render_clean,
    "receipt": render_receipt,
    "handwriting": render_handwriting,
    "scene": render_scene,
}
_MEDIA: dict[Style, Medium] = {"handwriting": "written", "scene": "sign"}


@dataclass(frozen=True, slots=True)
class Rendering:
    """All that decides one image."""

    text: str
    face: Face
    size: int
    direction: Direction
    style: Style
    medium: Medium
    seed: int

    def open(self) -> Image.Image:
        line = Random(self.seed), self.text, type_of(self.face, self.size), self.direction
        if self.style == "print":
            return render_print(*line, typed=self.medium == "typed")
        return _RENDERERS[self.style](*line)


class SyntheticDataset(Sequence[Sample]):
    """Sample i depends only on the seed and i. It is rendered when its image is opened.

    Lines use only `symbols`; None takes them from the sources of text, or else from ASCII.
    """

    def __init__(
        self, options: SynthOptions, symbols: str | None, seed: int, length: int = 2**40
    ) -> None:
        self._options, self._seed, self._length = options, seed, length
        material = Material(options)
        wanted = material.symbols if symbols is None else frozenset(symbols)
        # Signs are as often bold as not, while books are mostly in the plain face.
        favoured = attrgetter("upright" if options.style == "scene" else "plain")
        self.fonts = Fonts(listed(options.fonts), wanted, favoured)
        self.symbols = "".join(sorted(self.fonts.symbols))
        """Every symbol that a line can have."""
        _check_coverage(wanted, self.fonts.symbols)
        _check_shaping(self.symbols)
        self._texts = Texts(options, material, self.symbols)
        self._direction = direction_of([self.symbols])
        typable = sum(map(is_typable, self.symbols)) > 0.8 * len(self.symbols)
        self._typed_share = _TYPED_SHARE * (options.style == "print" and typable)
        self._sample(0)  # Options that give no line fail here, not in a worker.

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        chosen = range(self._length)[index]
        return self._sample(chosen) if isinstance(chosen, int) else list(map(self._sample, chosen))

    def _sample(self, index: int) -> Sample:
        options, rng = self._options, Random(f"{self._seed}/{index}")
        for _ in range(_ATTEMPTS):
            typed = rng.random() < self._typed_share
            medium = _MEDIA.get(options.style, "typed" if typed else "typeset")
            text = self._texts.line(rng, medium)
            if all(map(is_invisible, text)) or is_mark(text[0]):
                continue
            # Few fonts imitate typewriters, so others are also typed, fitted to one pitch.
            fixed_share = 0.8 if typed else 0.6 if options.style == "receipt" else 0.1
            face = self.fonts.choose(rng, text, monospaced=rng.random() < fixed_share)
            if face and type_of(face, options.size).shows(text):
                seed = rng.getrandbits(64)
                image = Rendering(
                    text, face, options.size, self._direction, options.style, medium, seed
                )
                return Sample(f"synthetic/{self._seed}/{index}", text, image, origin=face.path)
        raise CrnnError(
            f"no usable line came of {_ATTEMPTS} attempts; check that the text can reach "
            "min_length, and that one font has all the symbols of a line"
        )


def _check_coverage(wanted: frozenset[str], shown: frozenset[str]) -> None:
    if all(map(is_invisible, wanted)):
        raise CrnnError(
            "there is nothing but spaces to render; give other text or another alphabet"
        )
    missing = sorted(wanted - shown)
    if not missing:
        return
    examples = ", ".join(map(describe_symbol, missing[:5]))
    fault = f"no font shows {len(missing):,} of the {len(wanted):,} symbols, such as {examples}"
    if len(missing) > len(wanted) / 2 or all(map(is_invisible, shown)):
        raise CrnnError(
            f"{fault}; name fonts that do with --fonts (in training, dataset.synth.fonts): "
            "files, folders or `system`"
        )
    tell(f"warning: {fault}; they are never rendered")


def _check_shaping(symbols: str) -> None:
    shaped = next(filter(needs_shaping, symbols), None)
    if shaped and not can_shape():
        raise CrnnError(
            f"{describe_symbol(shaped)} needs text shaping, which Pillow does only with FriBiDi; "
            "install it (apt install libfribidi0, brew install fribidi, conda install fribidi)"
        )
