import pickle
import subprocess
import sys
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from crnn.alphabet import NAMED
from crnn.data.synth import dataset as dataset_module
from crnn.data.synth.cropping import bend, crop_from_page
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.faces import read_faces
from crnn.data.synth.glyphs import Glyph, GlyphCache, Type, can_shape
from crnn.data.synth.handwriting import _on_ruled_paper
from crnn.data.synth.options import SynthOptions
from crnn.data.synth.setting import Spacing, set_line
from crnn.errors import CrnnError
from tests.data.synth.made_fonts import BUILTIN

STYLES = ["clean", "print", "receipt", "handwriting", "scene"]
needs_shaper = pytest.mark.skipif(not can_shape(), reason="Pillow finds no FriBiDi")


def type_named(name):
    return Type(read_faces(BUILTIN[name], frozenset("abc"))[0][0], 28)


def trimmed(ink):
    columns = np.flatnonzero(ink.max(axis=1))
    return ink[columns[0] : columns[-1] + 1]


def contents(sample):
    return sample.text, sample.image.open().tobytes()


@pytest.mark.parametrize("style", STYLES)
def test_a_sample_depends_only_on_the_seed_and_its_index(style):
    dataset = SyntheticDataset(SynthOptions(style=style), None, seed=1)
    indices = [*range(20), 2**39]
    here = {index: contents(dataset[index]) for index in indices}
    # Another process has empty caches and other hashes of strings, and goes the other way.
    program = (
        "import pickle, sys; data, indices = pickle.load(sys.stdin.buffer); "
        "pickle.dump({i: (data[i].text, data[i].image.open().tobytes()) for i in indices}, "
        "sys.stdout.buffer)"
    )
    sent = pickle.dumps((dataset, indices[::-1]))
    assert (
        pickle.loads(subprocess.check_output([sys.executable, "-c", program], input=sent)) == here
    )
    other = SyntheticDataset(SynthOptions(style=style), None, seed=2)
    assert not set(map(contents, other[:20])) & set(here.values())


def test_it_is_a_sequence():
    dataset = SyntheticDataset(SynthOptions(), None, 0, length=3)
    assert list(dataset) == [dataset[0], dataset[1], dataset[-1]] == dataset[:]
    assert pickle.loads(pickle.dumps(dataset[0])) == dataset[0]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("size", "longest", "count"), [(12, 2, 200), (28, 1, 300), (28, 40, 200), (128, 100, 3)]
)
def test_every_image_shows_something(style, size, longest, count):
    options = SynthOptions(style=style, size=size, min_length=1, max_length=longest, rare=0.7)
    for sample in SyntheticDataset(options, NAMED["latin"], 0)[:count]:
        image = sample.image.open()
        darkest, lightest = image.convert("L").getextrema()
        assert image.mode == ("RGB" if style == "scene" else "L")
        assert lightest - darkest > 8, sample


@given(st.text("abfgjW.Q/é", min_size=1, max_size=12))
def test_cached_glyphs_give_the_line_that_pillow_draws(text):
    type_ = type_named("DejaVuSansMono-Oblique")  # Its glyphs overlap, and it has no kerning.
    canvas = Image.new("L", (400, type_.rows))
    ImageDraw.Draw(canvas).text((50, type_.baseline), text, 255, type_.font(), anchor="ls")
    ours = trimmed(set_line(Random(0), text, type_, "ltr", Spacing()))
    pillows = trimmed(np.asarray(canvas).T)
    assert ours.shape == pillows.shape
    assert np.abs(ours.astype(int) - pillows).max() <= 64  # Overlaps: maximum against blending.


def test_small_capitals_stand_on_the_baseline_and_leave_other_words_alone():
    type_ = type_named("DejaVuSans")

    def set_in(text, seed, small):
        return trimmed(set_line(Random(seed), text, type_, "ltr", Spacing(small_capitals=small)))

    def last_stem(line):
        rows = np.flatnonzero(line[-3:].max(axis=0) > 128)
        return rows[-1], len(rows)

    foot, height = last_stem(set_in("HHH", 0, small=False))
    for seed in range(6):
        assert last_stem(set_in("HHH", seed, small=True)) == pytest.approx(
            (foot, 0.73 * height), abs=1
        )
        assert np.array_equal(set_in("McH I nine", seed, True), set_in("McH I nine", seed, False))


def test_ruled_paper_has_solid_and_broken_lines_under_the_letters():
    ink = np.zeros((600, 60), np.float32)
    ink[:100, 20:40] = 1
    shares = []
    for seed in range(40):
        ruled = _on_ruled_paper(Random(seed), ink, 30)
        assert ruled[:100, 20:40].min() > 0.6
        assert ruled[100:].sum(axis=0).argmax() > 30
        shares.append((ruled[100:].max(axis=1) > 0).mean())
    assert min(shares) < 0.5 < max(shares) == 1


@needs_shaper
def test_arabic_is_joined_and_runs_from_the_right():
    type_ = type_named("DejaVuSans")
    joined = set_line(Random(0), "سلم", type_, "rtl", Spacing())
    canvas = Image.new("L", (200, type_.rows))
    final_medial_initial = "\ufee2\ufee0\ufeb3"
    draw = ImageDraw.Draw(canvas)
    draw.text((50, type_.baseline), final_medial_initial, 255, type_.font(), anchor="ls")
    expected = trimmed(np.asarray(canvas).T)
    assert abs(len(joined) - len(expected)) <= 1
    columns = min(len(joined), len(expected))
    assert np.corrcoef(joined[:columns].ravel(), expected[:columns].ravel())[0, 1] > 0.8


@needs_shaper
@pytest.mark.parametrize("style", STYLES)
def test_right_to_left_scripts_render_in_every_style(style):
    samples = SyntheticDataset(SynthOptions(style=style), "سلمبَشלום 12.", 0)[:40]
    assert all(np.ptp(np.asarray(sample.image.open())) > 8 for sample in samples)


@pytest.mark.parametrize("symbols", ["سلم", "שלום", "abe\u0301"])
def test_a_script_that_cannot_be_shaped_is_refused(monkeypatch, symbols):
    monkeypatch.setattr(dataset_module, "can_shape", lambda: False)
    with pytest.raises(CrnnError, match="libfribidi0"):
        SyntheticDataset(SynthOptions(), symbols, 0)
    assert SyntheticDataset(SynthOptions(), "abcαβγ", 0)[0].text


@given(st.integers(0, 10**6), st.sampled_from(["typeset", "typed", "written"]))
def test_a_crop_keeps_the_whole_line_above_the_baseline(seed, medium):
    type_ = type_named("DejaVuSans")
    line = np.zeros((600, type_.rows), np.uint8)
    line[:, type_.top : type_.baseline] = 255
    crop = crop_from_page(Random(seed), line, type_, medium, underline=False)
    assert ((crop == 255).sum(axis=1) >= type_.baseline - type_.top).sum() >= len(line)


def test_bending_moves_columns_along_the_slope():
    page = np.zeros((100, 30), np.uint8)
    page[:, 15] = 255
    rows = bend(page, rise=8, bow=0, spare=9).argmax(axis=1)
    assert rows[0] - rows[-1] == pytest.approx(8, abs=1)
    assert set(np.diff(rows)) == {0, -1}


def test_the_glyph_cache_is_bounded():
    cache, made = GlyphCache(limit=25), []

    def make(symbol):
        made.append(symbol)
        return Glyph(bytes(10), 0, 0)

    for text in ("a", "ab", "abc", "a"):
        cache.get("face", text, make)
    assert made == list("abca")
