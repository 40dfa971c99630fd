import random
import textwrap

import pytest

from crnn.labelling.matching import Transcription

LINES = [
    "The morning ferry leaves the har-",
    "bour at seven, « weather » permitting.",
    "12",
    "She packed bread, cheese and a well-",
    "known jar of plums for the journey :",
    "Our baker opens early.",
]


def labels(text, readings):
    return [match.label for match in Transcription(text).match(readings)]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        " ".join(LINES),
        " ".join(LINES).replace("har- ", "har").replace("well- ", "well-"),
        "A title that the page lacks\n\n" + "\n".join(textwrap.wrap(" ".join(LINES), 47)),
        " ".join([*LINES[3:], *LINES[:3]]),
    ],
)
def test_breaks_and_order_of_the_transcript_do_not_matter(text):
    readings = [line.replace("rn", "m").replace("e p", "ep").replace("«", '"') for line in LINES]
    assert labels(text, readings) == LINES


def test_lines_that_differ_from_the_transcript_get_no_label():
    readings = [LINES[0], "Stamp of the library", LINES[5].replace("opens", "never opens"), ""]
    assert labels(" ".join(LINES), readings) == [LINES[0], None, None, None]
    assert labels("", readings) == [None] * 4


def test_a_word_that_either_line_could_hold_is_given_to_neither():
    readings = ["the first line ends here", "and the second goes on"]
    assert labels(" I ".join(readings), readings) in ([None, None], readings)


def test_a_script_without_spaces():
    lines = ["天地玄黄宇宙洪荒日月盈昃", "辰宿列张寒来暑往秋收冬藏"]
    assert labels("".join(lines), [lines[0].replace("玄", "去"), lines[1]]) == lines


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_page_of_a_long_book(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(1, 9))) for _ in range(3000)]
    text = " ".join(rng.choices(words, k=20_000))
    page = textwrap.wrap(text, 50)[1000 * seed :][:60]
    misread = lambda c: rng.choice(["", "x", c + "x"]) if rng.random() < 0.06 else c  # noqa: E731
    found = labels(text, ["".join(map(misread, line)) for line in page])
    assert all(label in (line, None) for label, line in zip(found, page, strict=True))
    assert found.count(None) <= 6
