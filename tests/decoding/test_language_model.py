import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crnn import Alphabet, BeamDecoder, CrnnError
from crnn.decoding.language_model import LanguageModel
from tests.decoding.oracles import Backoff, arpa_text, peaked

GRAMS = {
    ("<s>",): (-99, -0.5),
    ("</s>",): (-1.0, 0),
    ("cat",): (-0.5, -0.25),
    ("act",): (-4.0, 0),
    ("<s>", "cat"): (-0.125, 0),
}
ARPA = arpa_text(GRAMS)
TOKENS = ["a", "é", "word", "\\", "1.5"]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("arpa") / "model.arpa"

    def load(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return LanguageModel(path)

    return load


@st.composite
def models(draw):
    """Every n-gram's prefix is there, but as after pruning its suffix may not be."""
    longer = draw(st.lists(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=4), max_size=12))
    grams = [("<s>",), ("</s>",), *((token,) for token in TOKENS)]
    grams += draw(st.sampled_from([[], [("<unk>",), ("<unk>", "a")]]))
    for tokens in longer:
        gram = (*draw(st.sampled_from([(), ("<s>",)])), *tokens)
        grams += [gram[: end + 1] for end in range(len(gram))]
    return {gram: (draw(st.integers(-40, 0)) / 8, draw(st.integers(-8, 2)) / 8) for gram in grams}


@given(models(), st.lists(st.lists(st.sampled_from([*TOKENS, "unseen"]), max_size=8), min_size=3))
def test_scores_follow_the_definition_of_backing_off(load, grams, sentences):
    model, reference = load(arpa_text(grams)), Backoff(arpa_text(grams))
    for sentence in sentences:
        assert model.score(sentence) == pytest.approx(reference.sentence(sentence), abs=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        ARPA,
        gzip.compress(ARPA.encode(), mtime=0),
        "\ufeff" + ARPA.replace("\n", "\r\n"),
        "Made by a toolkit; the \\data\\ mark follows.\n\n" + ARPA.replace("\t", "  "),
        ARPA.replace("ngram 1=", "ngram  1=    ").replace("\n", " \n\n").rstrip(),
    ],
    ids=["plain", "gzip", "Windows", "preamble", "spacing"],
)
def test_ways_of_saving_a_model(load, content):
    assert load(content).score(["cat", "act"]) == -0.125 - 0.25 - 4 - 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", "not an ARPA file"),
        ("ngram 1=4", "ngram 1=four", "line 2: expected 'ngram 1=COUNT'"),
        ("ngram 1=4", "ngram 1=4000000000", "line 2: the file is too short"),
        ("ngram 1=4", "ngram 1=5", "line 11: only 4 1-grams"),
        ("ngram 1=4", "ngram 1=3", "line 9: expected .2-grams:"),
        ("-4.0", "-4,0", "line 9: '-4,0' is no number"),
        ("-4.0", "nan", "line 9: 'nan' is no number"),
        ("-4.0", "4.0", "line 9: .* cannot be positive"),
        ("\tact", "\tcat", "line 9: .* twice"),
        ("<s> cat", "<s> dog", "line 12: 'dog' has no 1-gram"),
        ("<s> cat", "cat", "line 12: expected a log-probability, 2 token"),
        ("\\end\\", "", "cut off"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(load, old, new, message):
    with pytest.raises(CrnnError, match=f"model.arpa, .*{message}"):
        load(ARPA.replace(old, new))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an ARPA file"),
        (gzip.compress(ARPA.encode(), mtime=0)[:-12], "cannot read"),
        (b"mmap lm http", "KenLM binary"),
        (b"\\data\\\n\xff", "line 2: not UTF-8"),
    ],
    ids=["empty", "cut gzip", "binary", "bytes"],
)
def test_other_files(load, content, message):
    with pytest.raises(CrnnError, match=message):
        load(content)


@settings(max_examples=300)
@given(st.integers(0, len(ARPA)), st.integers(0, 6), st.text("0129-.e \n\\\0<s>é=inf", max_size=4))
def test_a_damaged_file_is_refused_or_usable(load, start, length, patch):
    try:
        model = load(ARPA[:start] + patch + ARPA[start + length :])
    except CrnnError as error:
        outcome = str(error)
    else:
        outcome = BeamDecoder(Alphabet("act"), lm=model)(peaked("cat", "act", 1e-30))[0].text
    assert outcome == "cat" or ", line " in outcome


@pytest.mark.parametrize("space", ["<space>", "<sp>", "▁", "|"])
def test_spellings_of_the_space(load, space):
    model = load(arpa_text({("a",): (-1, 0), (space,): (-2, 0)}))
    decoder = BeamDecoder(Alphabet("a "), lm=model, lm_weight=1, insertion_bonus=0)
    assert decoder(peaked("a a", "a ", 1e-9))[0].score == pytest.approx(-4 * 2.302585)


def test_a_model_in_one_case_serves_both(load):
    model = load(ARPA.replace("cat", "CAT").replace("act", "ACT"))
    frames = [{"C": 0.4, "a": 0.6}, "_", {"a": 0.4, "c": 0.6}, "t", "."]
    assert BeamDecoder(Alphabet("Cact."), lm=model)(peaked(frames, "Cact."))[0].text == "Cat."


def test_a_model_of_another_script_is_refused(load):
    with pytest.raises(CrnnError, match="shares no symbol"):
        BeamDecoder(Alphabet("אב"), lm=load(ARPA))


@pytest.mark.parametrize("weights", [{"lm_weight": -1}, {"insertion_bonus": float("nan")}])
def test_weights_out_of_range(load, weights):
    with pytest.raises(CrnnError, match="must be from"):
        BeamDecoder(Alphabet("act"), lm=load(ARPA), **weights)


@pytest.mark.parametrize(
    ("name", "words", "kenlm_score"),
    [
        ("turtle.lm", "NINETY GO FORWARD FIVE QUARTER BACKWARD", -12.5915),
        ("100.lm.gz", "no observation there there should be on aug thirty", -17.8907),
    ],
)
def test_files_of_the_cmu_toolkits(shared_data, name, words, kenlm_score):
    model = LanguageModel(shared_data / "arpa" / name)
    assert not model.is_of_characters
    assert model.score(words.split()) == pytest.approx(kenlm_score, abs=1e-4)
