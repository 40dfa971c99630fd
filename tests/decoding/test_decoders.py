"""What the greedy and the beam decoder have in common."""

import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn import Alphabet, BeamDecoder, CrnnError, GreedyDecoder
from crnn.results import Emissions
from tests.decoding.oracles import enumerate_texts, peaked, random_log_probs

both = pytest.mark.parametrize("decoder", [GreedyDecoder, BeamDecoder])


@both
@pytest.mark.parametrize(
    ("symbols", "frames", "text"),
    [
        ("p", "p_p", "pp"),
        ("p", "pp_", "p"),
        ("ab ", "a b", "a b"),
        ("a-b", "a-_-b", "a--b"),
        ("ab", "___", ""),
        ("ab", "", ""),
        ("𝔄字", "𝔄字", "𝔄字"),
    ],
)
def test_peaked_frames(decoder, symbols, frames, text):
    best = decoder(Alphabet(symbols))(peaked(frames, symbols))[0]
    assert best.text == text
    assert best.confidence > 0.99
    assert "".join(span.text for span in best.spans) == text
    assert [word.text for word in best.words] == text.split()


@both
@pytest.mark.parametrize(
    "spoil",
    [np.exp, lambda x: x + 5, lambda x: np.where(x > -1, np.nan, x), np.zeros_like],
    ids=["probabilities", "raw scores", "NaN", "zeros"],
)
def test_only_log_probabilities_are_taken(decoder, spoil):
    with pytest.raises(CrnnError, match="expected log-probabilities"):
        decoder(Alphabet("ab")).decode_many([spoil(peaked("a_b", "ab"))] * 3)


@both
@pytest.mark.parametrize("shape", [(4, 2), (3,), (4, 1, 3)])
def test_a_wrong_shape_is_named(decoder, shape):
    with pytest.raises(CrnnError, match=rf"\[frames, 3\].*received \[{shape[0]}"):
        decoder(Alphabet("ab"))(np.full(shape, -1.0))


@both
def test_any_layout_and_dtype_will_do(decoder):
    log_probs, decode = random_log_probs(0, 9, "abc"), decoder(Alphabet("abc"))
    frozen = log_probs.copy()
    frozen.flags.writeable = False
    for same in (log_probs.astype(float), np.asfortranarray(log_probs), log_probs.tolist(), frozen):
        assert decode(same) == decode(log_probs)


@both
def test_allow_takes_the_next_best_symbol(decoder, capsys):
    log_probs = peaked(["1", {"O": 0.7, "0": 0.3}], "01O")
    assert decoder(Alphabet("01O"), allow="012")(log_probs)[0].text == "10"
    assert "U+0032" in capsys.readouterr().err
    with pytest.raises(CrnnError, match="no symbol"):
        decoder(Alphabet("01O"), allow="xyz")


@both
def test_spans_are_in_source_pixels_and_cover_the_gaps_between_peaks(decoder):
    line = Emissions(peaked("______a__b__ __a______", "ab "), source_width=220)
    best = decoder(Alphabet("ab "))(line)[0]
    assert [span.start for span in best.spans] == pytest.approx([40, 80, 110, 140], abs=11)
    assert [span.end for span in best.spans] == pytest.approx([80, 110, 140, 180], abs=11)
    assert (best.words[0].start, best.words[0].end) == (best.spans[0].start, best.spans[1].end)


@both
def test_right_to_left_text_and_spans_are_in_logical_order(decoder):
    best = decoder(Alphabet("אב 12"), direction="rtl")(peaked("12 בא", "אב 12"))[0]
    assert best.text == "אב 12"
    assert [(span.text, span.start) for span in best.spans] == [
        *zip("אב 12", [4, 3, 2, 0, 1], strict=True)
    ]
    assert [(word.text, word.start, word.end) for word in best.words] == [
        ("אב", 3, 5),
        ("12", 0, 2),
    ]


@both
def test_a_doubtful_symbol_lowers_its_word_and_line(decoder):
    best = decoder(Alphabet("ab "))(peaked(["a", " ", {"a": 0.4, "b": 0.6}], "ab "))[0]
    assert [span.confidence for span in best.spans] == pytest.approx([1, 1, 0.6], abs=0.01)
    assert [word.confidence for word in best.words] == pytest.approx([1, 0.6], abs=0.01)
    assert best.confidence == pytest.approx(0.6, abs=0.01)


@both
@given(seed=st.integers(0, 999), frames=st.integers(1, 60), rtl=st.booleans())
def test_spans_never_overlap(decoder, seed, frames, rtl):
    decode = decoder(Alphabet("אבג"), direction="rtl" if rtl else "ltr")
    for reading in decode(random_log_probs(seed, frames, "אבג")):
        edges = [edge for span in reading.spans[::-1] for edge in (span.start, span.end)]
        assert [0, *edges, frames] == sorted([0, *edges, frames])
        assert all(span.end - span.start >= 1 for span in reading.spans)


@both
def test_a_transcript_lets_go_of_the_emissions_and_pickles(decoder):
    log_probs = peaked("a_b", "ab")
    best, alive = decoder(Alphabet("ab"))(log_probs)[0], weakref.ref(log_probs)
    del log_probs
    assert alive() is None
    assert pickle.loads(pickle.dumps(best)).spans == best.spans


@given(seed=st.integers(0, 999), frames=st.integers(0, 6))
def test_the_greedy_score_sums_every_path_of_its_text(seed, frames):
    log_probs = random_log_probs(seed, frames, "ab", spread=1)
    (best,) = GreedyDecoder(Alphabet("ab"))(log_probs)
    assert best.score == pytest.approx(enumerate_texts(log_probs, "ab")[best.text], abs=1e-5)


def test_greedy_finds_the_maximum_in_a_large_alphabet():
    symbols = "".join(map(chr, range(0x4E00, 0x4E00 + 6624)))
    log_probs = random_log_probs(0, 20, symbols)
    expected = "".join(symbols[label - 1] for label in log_probs.argmax(axis=1))
    assert GreedyDecoder(Alphabet(symbols))(log_probs)[0].text == expected


def test_decoding_loads_without_torch():
    code = (
        "import crnn, sys; crnn.BeamDecoder(crnn.Alphabet('a'))([[-1.0, -0.5]]); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
