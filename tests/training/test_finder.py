"""`+experiment=finder`, on pages that are set here."""

from random import Random

import numpy as np
import pytest
from PIL import Image

from crnn.cli.main import main
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.options import SynthOptions
from crnn.data.synth.pages import compose_page
from crnn.engines.factory import load_arrays
from crnn.pages import page_xml
from crnn.pages.layout import Layout, Region, TextLine, corners
from crnn.pages.maps import BAND, SIDEWAYS, Trace
from crnn.training.finder.crops import TracedPage, random_crop
from tests.pages.typeset import set_column
from tests.training.runs import summary, train

QUICK = ["+experiment=finder", "threads=1", "workers=0", "trainer.accelerator=cpu"]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Their lines have boxes, but neither baselines nor text."""
    folder = tmp_path_factory.mktemp("pages")
    for number in range(3):
        page = Image.new("L", (500, 520), 250)
        boxes = [box for _, box in set_column(page, 20 + 15 * number, 20 + 20 * number, 400)]
        lines = tuple(TextLine(f"l{at}", corners(box)) for at, box in enumerate(boxes))
        page.save(folder / f"{number}.png")
        layout = Layout(page.size, (Region("r", lines),))
        (folder / f"{number}.xml").write_bytes(page_xml.write(layout, f"{number}.png"))
    return folder


def test_a_finder_learns_from_nothing_and_reads_pages(pages, tmp_path, capsys):
    settings = ["init=none", "trainer.max_steps=90", "batch_crops=2", "dataset.synthetic_share=0"]
    assert train(*QUICK, *settings, f"dataset.train={pages}", f"out={tmp_path}") == 0
    assert summary(tmp_path)["lines_found"] > 0.8
    assert f"--finder {tmp_path}" in capsys.readouterr().out
    assert main(["predict", str(pages / "0.png"), "--finder", str(tmp_path)]) == 0
    assert "harbour" in capsys.readouterr().out


def test_fine_tuning_starts_from_the_bundled_finder_and_resumes(pages, tmp_path):
    settings = [*QUICK, f"dataset.train={pages}", "batch_crops=1", f"out={tmp_path}"]
    assert train(*settings, "trainer.max_steps=1") == 0
    assert summary(tmp_path)["line_error"] == summary(tmp_path)["initial_line_error"] == 0
    before = load_arrays(tmp_path / "last.ckpt")[1]["head.bias"]
    assert train(f"out={tmp_path}", "resume=true", "trainer.max_steps=3") == 0
    assert (load_arrays(tmp_path / "last.ckpt")[1]["head.bias"] != before).any()


@pytest.mark.parametrize(
    ("setting", "message"),
    [("dataset.train=null", "dataset.train=PAGES"), ("init=starter", "not a line finder")],
)
def test_a_wrong_setting_gets_a_message(pages, tmp_path, capsys, setting, message):
    assert train(*QUICK, f"dataset.train={pages}", setting, f"out={tmp_path / 'run'}") == 2
    assert message in capsys.readouterr().err


def test_a_crop_s_targets_follow_its_ink():
    image = Image.new("L", (600, 600), 255)
    rows = range(30, 600, 40)
    for row in rows:
        image.paste(0, (50, row - 13, 550, row + 1))
    traces = [Trace(np.array([[50.0, row], [550, row]]), 24, 8) for row in rows]
    rng = Random(0)
    for _ in range(40):
        (pixels,), targets = random_crop(rng, TracedPage(image, traces))
        cells = pixels.reshape(128, 2, 64, 4).mean(axis=(1, 3))
        marked = targets[BAND] + targets[SIDEWAYS]
        assert abs(np.corrcoef(cells.ravel(), marked.ravel())[0, 1]) > 0.2


def test_composed_pages_depend_on_the_seed_alone_and_have_ink_on_their_lines():
    lines = SyntheticDataset(SynthOptions(min_length=20), None, 0)
    for seed in range(12):
        (page, traces), (again, _) = (compose_page(Random(seed), lines) for _ in range(2))
        assert page.tobytes() == again.tobytes()
        for trace in traces:
            (left, row), (right, _) = trace.baseline
            part = page.crop((left, row - trace.above, right, row + trace.below))
            assert np.ptp(part.getextrema()) > 15
