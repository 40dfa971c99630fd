import pytest

from crnn.alphabet import NAMED, Alphabet
from crnn.errors import CrnnError
from crnn.text import TextRules
from tests.data.files import write


def test_labels_start_after_the_blank():
    alphabet = Alphabet.from_texts(["cab", "b a"])
    assert (alphabet.symbols, alphabet.classes) == (" abc", 5)
    assert alphabet.encode("c a") == [4, 1, 2]
    assert alphabet.decode([4, 0, 1, 2]) == "c a"
    with pytest.raises(CrnnError, match=r"'é' \(U\+00E9\)"):
        alphabet.encode("é")


@pytest.mark.parametrize(
    ("symbols", "cause"), [("", "at least one"), ("aba", "'a'.* 2 times"), (["a"], "one string")]
)
def test_bad_alphabets(symbols, cause):
    with pytest.raises(CrnnError, match=cause):
        Alphabet(symbols)


def test_named_sets():
    assert [len(Alphabet.named(name).symbols) for name in ("digits", "alnum", "ascii")] == [
        10,
        36,
        95,
    ]
    assert not Alphabet.named("latin").unknown("Łódź, „Straße“ – cœur, șțőř… 5 €")
    assert all(TextRules(whitespace="keep").apply(each) == each for each in NAMED.values())
    with pytest.raises(CrnnError, match="choose from digits"):
        Alphabet.named("greek")


@pytest.mark.parametrize(
    "content",
    [
        "0é #\n",
        "0e\u0301 #",
        "\ufeff0\r\né\r\n \r\n#\r\n\r\n",
        "0 \ne\u0301\t\n \n#\n0\n",
        "<ctc> 0\n0 1\né 2\n# 4\n<space> 3\n<unk> 5\n",
    ],
)
def test_files(tmp_path, content):
    assert Alphabet.from_file(write(tmp_path, {"a": content}) / "a").symbols == "0é #"


def test_a_row_of_several_code_points_adds_each(tmp_path):
    write(tmp_path, {"a": "a\n\nch\n🇫🇷\n01234 \n", "b": "a\n<pad>\n"})
    assert Alphabet.from_file(tmp_path / "a").symbols == "ach🇫🇷01234 "
    with pytest.raises(CrnnError, match="b:2: <pad> is no symbol"):
        Alphabet.from_file(tmp_path / "b")


@pytest.mark.parametrize("separator", ["", "\n"])
@pytest.mark.parametrize("normalization", ["NFC", "NFD", "NFKC", "none"])
@pytest.mark.parametrize("fold_case", [False, True])
def test_an_alphabet_follows_the_labels_rules(tmp_path, separator, normalization, fold_case):
    rules = TextRules(normalization, fold_case=fold_case)
    symbols = ["\u095b", "É", "\u00a0", "ﬁ", "o\u0308", "\u212b"]
    path = write(tmp_path, {"a": separator.join(symbols)}) / "a"
    alphabet = Alphabet.named_or_file(path, rules=rules)
    assert set(alphabet.symbols) == set(rules.apply("".join(symbols)))
    assert not Alphabet.named_or_file("latin", rules=rules).unknown(rules.apply("Éő…"))


def test_public_files(shared_data):
    dictionaries = shared_data / "formats/paddle-dicts"
    assert len(Alphabet.from_file(dictionaries / "ppocr_keys_v1.txt").symbols) == 6623
    assert set(Alphabet.from_file(dictionaries / "en_dict.txt").symbols) == set(NAMED["ascii"])
    assert Alphabet.from_file(shared_data / "washington/syms.txt").symbols.endswith("… ")
