from dataclasses import dataclass

import pytest
from PIL import Image

from crnn.alphabet import Alphabet
from crnn.data.checks import check_labels
from crnn.data.examples import choose_stretch, fit_stretch, to_example, whole_line
from crnn.data.sample import ImageFile, Sample, Skipped
from crnn.data.skipped import require_most_usable, write_skipped
from crnn.errors import CrnnError
from crnn.lines import Geometry
from crnn.spec import ConvSpec, ModelSpec, NetworkSpec, RecurrentSpec
from crnn.text import TextRules

NETWORK = NetworkSpec((ConvSpec(channels=1, stride=(1, 4)),), (RecurrentSpec(1),))
SPEC = ModelSpec(alphabet=Alphabet("ab12 אב"), direction="rtl", network=NETWORK)


@dataclass(frozen=True)
class Blank:
    width: int

    def open(self):
        return Image.new("L", (self.width, 32))


def sample(text, width=400):
    return Sample("a.png", text, Blank(width), "list.tsv:7")


def test_symbols_are_counted_after_the_rules():
    texts = ["é", " ", "e\u0301 ſ ", "a\nb", "x" * 10_001, "\udce9", "אבאב"]
    check = check_labels([sample(text) for text in texts], TextRules())
    assert [each.text for each in check.usable] == ["é", "e\u0301 ſ ", "אבאב"]
    assert check.symbols == {"é": 2, " ": 1, "ſ": 1, "א": 2, "ב": 2}
    assert (check.alphabet.symbols, check.direction) == (" éſאב", "rtl")
    found = [row.reason for row in check.skipped]
    assert found == ["empty label", "label of several lines", "label too long", "unreadable label"]


def test_an_unknown_symbol_is_named_with_its_place():
    expected = Skipped("a.png", "unknown symbol", "list.tsv:7: the alphabet lacks 'é' (U+00E9)")
    assert check_labels([sample("aé")], TextRules(), SPEC.alphabet).skipped == [expected]
    assert to_example(sample("aé"), SPEC) == expected


def test_labels_are_in_display_order():
    assert SPEC.alphabet.decode(to_example(sample(" אב 12"), SPEC).labels) == "12 בא"


def test_a_label_needs_a_frame_for_each_symbol_and_repeat():
    assert len(to_example(sample("ab" * 50), SPEC).labels) == 100
    skipped = to_example(sample("ab" * 49 + "ba"), SPEC)
    assert skipped.detail == "list.tsv:7: the label needs 101 frames and the image gives 100"


@pytest.mark.parametrize(
    ("image", "cause"), [(ImageFile("absent.png"), "absent.png"), (Blank(100_001), "the limit")]
)
def test_unusable_images(image, cause):
    skipped = to_example(Sample("a", "a", image), SPEC)
    assert skipped.reason == "unusable image"
    assert cause in skipped.detail


@pytest.mark.parametrize(
    ("lengths", "geometry", "stretch"),
    [
        ([10] * 20, Geometry(stretch=1.25), 1.25),
        ([100] * 20, Geometry(), 2.2),
        ([10] * 15 + [150] * 5, Geometry(), 1.5),
        ([10] * 15 + [900] * 5, Geometry(), 1),
        ([100] * 20, Geometry(width=100), 1),
    ],
    ids=["roomy", "dense", "some dense", "some mislabelled", "fixed width"],
)
def test_stretch(lengths, geometry, stretch):
    samples = [sample("ab" * (length // 2)) for length in lengths]
    assert stretch * 0.99 <= choose_stretch(samples, geometry, NETWORK.frames) <= stretch * 1.03


def test_labels_fit_a_line_that_counting_its_strokes_has_narrowed():
    samples = [sample("ab" * 50)] * 20
    spec = ModelSpec(alphabet=Alphabet("ab"), network=NETWORK, geometry=Geometry(strokes=5))
    fitted = fit_stretch(spec, samples, 2.0, whole_line)
    assert 200 <= fitted.frames(to_example(samples[0], fitted).line.width) <= 206


def test_a_mostly_unusable_dataset_stops_with_the_cause(tmp_path):
    rows = [Skipped("a\tb.png", "missing image", "gone")] * 2
    require_most_usable(2, [*rows, Skipped("c.png", "missing label", "")])
    with pytest.raises(CrnnError, match=r"only 1 of the 3 samples.*\n  missing image: 2"):
        require_most_usable(1, rows)
    write_skipped(tmp_path / "skipped.tsv", rows[:1])
    written = (tmp_path / "skipped.tsv").read_text()
    assert written == "id\treason\tdetail\na\\tb.png\tmissing image\tgone\n"
