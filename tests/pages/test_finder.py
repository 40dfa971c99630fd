"""The bundled finder, on pages that it has never seen the like of."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from rapidfuzz.distance import Levenshtein

import crnn
from crnn.engines.finder import load_finder, make_finder
from crnn.engines.finder_graph import finder_graph
from crnn.errors import CrnnError
from crnn.model.finder import FinderNetwork
from crnn.pages.crop import cut_line
from crnn.pages.loose import is_tight_line, lines_of
from crnn.pages.matching import match_lines
from crnn.pages.unet import FinderSpec
from tests.pages.typeset import font, one_line, set_column, two_columns

SENTENCE = "The morning ferry leaves the harbour at seven."


@pytest.fixture(scope="module")
def finder():
    return load_finder()


@pytest.fixture(scope="module")
def starter():
    return crnn.load(threads=1)


def error_rate(finder, starter, page, lines):
    read = starter.read([cut_line(page, line).image for line in finder(page).lines])
    true = "\n".join(text for text, _ in lines)
    return Levenshtein.distance(true, "\n".join(each.text for each in read)) / len(true)


def test_columns_are_found_in_order_with_their_boxes(finder):
    page, lines = two_columns()
    found = finder(page).lines
    pairs = match_lines([box for _, box in lines], [line.box for line in found])
    assert sorted(pairs) == [(at, at) for at in range(len(lines))]
    assert len(found) == len(lines)


@pytest.mark.parametrize(
    "change",
    [
        lambda page: page.resize((620, 465), Image.Resampling.LANCZOS),
        lambda page: page.resize((4800, 3600), Image.Resampling.BICUBIC),
        lambda page: page.rotate(7, Image.Resampling.BICUBIC, expand=True, fillcolor=60),
        lambda page: ImageOps.expand(page, 1200, 245),
        ImageOps.invert,
    ],
    ids=["small", "large", "skewed", "lost in its margins", "light on dark"],
)
def test_a_page_reads_however_it_was_scanned(finder, starter, change):
    page, lines = two_columns()
    assert error_rate(finder, starter, change(page), lines) < 0.01


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_page_is_brought_upright(finder, starter, turn):
    page, lines = two_columns()
    turned = page.rotate(turn, expand=True)
    assert finder(turned).turn == turn
    assert error_rate(finder, starter, turned, lines) < 0.01


def test_a_very_large_headline_is_one_line(finder, starter):
    page = Image.new("L", (1400, 1200), 255)
    ImageDraw.Draw(page).text((100, 20), "Storm Warning", 0, font(190))
    lines = [("Storm Warning", None)]
    lines += [line for left in (100, 520) for line in set_column(page, left, 300, 400)]
    assert error_rate(finder, starter, page, lines) < 0.005


def test_rules_pictures_and_show_through_are_not_lines(finder):
    back = ImageOps.mirror(two_columns()[0]).filter(ImageFilter.GaussianBlur(0.8))
    page = back.point(lambda level: 225 + level // 13)
    draw = ImageDraw.Draw(page)
    draw.rectangle((40, 30, 920, 690), outline=0, width=3)
    draw.line((100, 120, 860, 120), 0, 2)
    page.paste(Image.effect_mandelbrot((300, 240), (-2, -1.2, 1, 1.2), 40), (330, 250))
    assert finder(page).lines == []


def test_strips_of_a_large_page_join_without_a_seam(finder, monkeypatch):
    page = two_columns()[0]
    whole = finder(page)
    monkeypatch.setattr("crnn.pages.finder.STRIP_PIXELS", 1)
    boxes = [[line.box for line in layout.lines] for layout in (whole, finder(page))]
    np.testing.assert_allclose(*boxes, atol=6)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (30_000, 20)])
def test_an_image_of_any_shape_can_be_searched(finder, size):
    assert finder(Image.new("L", size, 255)).lines == []


def test_the_graph_computes_what_the_network_does():
    torch.manual_seed(0)
    network = FinderNetwork(FinderSpec(channels=(4, 6, 8, 10), dilations=(2,)))
    pages = torch.randint(0, 256, (2, 1, 48, 80)).float()
    network(pages)  # Moves the statistics of batch norm.
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    run = make_finder(finder_graph(network.spec, weights), Path("f.onnx")).network
    expected = network.eval()(pages)[0].detach()
    np.testing.assert_allclose(run(pages[0, 0].byte().numpy()), expected, atol=1e-4)


def test_a_recognizer_is_not_taken_for_a_finder():
    with pytest.raises(CrnnError, match="not a line finder"):
        load_finder("starter")


def stacked(*images):
    page = Image.new("L", (max(each.width for each in images), len(images) * images[0].height), 255)
    for row, image in enumerate(images):
        page.paste(image, (0, row * image.height))
    return page


@pytest.mark.parametrize("text", [SENTENCE, "ferry", "TOTAL 12.50", "1"])
def test_a_tight_line_needs_no_finder(text):
    assert is_tight_line(one_line(text))
    assert lines_of(one_line(text), None, "ltr") is None


@pytest.mark.parametrize(
    ("image", "texts"),
    [
        (one_line().rotate(4, Image.Resampling.BICUBIC, expand=True, fillcolor=255), [SENTENCE]),
        (one_line().rotate(-8, Image.Resampling.BICUBIC, expand=True, fillcolor=255), [SENTENCE]),
        (ImageOps.expand(one_line(), 36, 255), [SENTENCE]),
        (ImageOps.expand(ImageOps.expand(one_line(), 40, 255), 4, 0), [SENTENCE]),
        (ImageOps.expand(one_line("Bread" + " " * 30 + "2.40"), 50, 255), ["Bread 2.40"]),
        (
            stacked(one_line(), one_line("Nobody speaks until then.")),
            [SENTENCE, "Nobody speaks until then."],
        ),
        (stacked(*[one_line()] * 4), [SENTENCE] * 4),
    ],
    ids=["4 degrees", "8 degrees", "margin", "frame", "wide gap", "two lines", "four lines"],
)
def test_a_loose_crop_reads_as_its_lines(finder, starter, image, texts):
    layout = lines_of(image, finder, "ltr")
    read = starter.read([cut_line(image, line).image for line in layout.lines])
    assert [each.text for each in read] == texts


def test_neighbours_that_are_cut_through_are_not_lines(finder):
    image = stacked(*[one_line()] * 3)
    image = image.crop((0, 19, image.width, 88))
    layout = lines_of(image, finder, "ltr")
    assert layout is None or len(layout.lines) == 1


def test_show_through_and_grain_are_blank(finder):
    faint = ImageOps.mirror(one_line()).filter(ImageFilter.GaussianBlur(0.7))
    grain = np.random.default_rng(0).normal(215, 15, (48, 600)).clip(0, 255).astype(np.uint8)
    for image in (faint.point(lambda level: 215 + level // 12), Image.fromarray(grain)):
        assert lines_of(image, finder, "ltr").lines == []


def test_ink_that_the_finder_misses_is_still_read(finder):
    def blind(image, direction):
        return replace(finder(image, direction), regions=())

    assert lines_of(ImageOps.expand(one_line(), 36, 255), blind, "ltr") is None


def test_a_word_that_is_too_large_for_the_finder_is_still_read(starter):
    assert [each.text for each in starter.read(one_line("Open", size=600))] == ["Open"]


def test_pale_writing_on_the_dotted_lines_of_a_form_is_found(finder):
    page = Image.new("L", (600, 560), 255)
    lines = set_column(page, 60, 40, 460, size=24)
    page = page.point(lambda level: 175 + level * 80 // 255)
    for _, (*_, bottom) in lines:
        for column in range(40, 560, 5):
            page.paste(0, (column, round(bottom) - 3, column + 3, round(bottom) - 2))
    found = [line.box for line in finder(page).lines]
    assert len(match_lines([box for _, box in lines], found)) == len(lines)
