"""Lists whose fields are parted by spaces: plain ones, PyLaia's, MJSynth's, IAM's and ICDAR's."""

import re
from collections.abc import Iterator

from crnn.alphabet import SPACE_TOKENS
from crnn.data.formats.rows import IMAGE_SUFFIX, Row, image_field, numbered_lines, text_field

ICDAR_ROW = re.compile(rf'\s*+[^",]+{IMAGE_SUFFIX}, +".*"\s*')
# lines.txt has six numbers before the text; words.txt has five and a grammatical tag.
IAM_ROW = re.compile(r"\s*(\S+)\s+(?:ok|err?)(?:\s+-?\d+){5}\s+\S+\s+(.*)")
MJSYNTH_NAME = re.compile(rf"(?:.*[/\\])?\d+_([^/\\]+)_(\d+){IMAGE_SUFFIX}")
_NAME_WITH_SUFFIX = re.compile(rf'\s*+("?)(.+?{IMAGE_SUFFIX})\1(?:[ \t]+(.*))?')
_BARE_NAME = re.compile(r"\s*()(\S+)(?:\s+(.*))?")


def plain_rows(text: str) -> Iterator[Row]:
    """`name text`. A name may hold spaces if it ends in an image's suffix."""
    for number, line in numbered_lines(text):
        match = _NAME_WITH_SUFFIX.fullmatch(line) or _BARE_NAME.fullmatch(line)
        assert match, "a line that is not blank has a first word"
        _, name, label = match.groups()
        is_header = number == 1 and label and image_field([name]) and text_field([label])
        if not is_header:
            yield Row(number, name, label and label.rstrip(" \t"))


def pylaia_rows(text: str) -> Iterator[Row]:
    """`name t w o <space> w o r d s`."""
    for row in plain_rows(text):
        tokens = re.findall(r"[^ \t]+", row.text or "")
        label = "".join(" " if token in SPACE_TOKENS else token for token in tokens)
        yield row._replace(text=label)


def mjsynth_rows(text: str) -> Iterator[Row]:
    """`7/2_Word_123.jpg 123`: the label is in the name, and the number is a lexicon's index."""
    for row in plain_rows(text):
        match = MJSYNTH_NAME.fullmatch(row.name)
        yield Row(row.place, row.name, match[1] if match else None)


def iam_rows(text: str) -> Iterator[Row]:
    """`a01-000u-00 ok 154 19 408 746 1663 91 two|words`."""
    for number, line in numbered_lines(text):
        if match := IAM_ROW.fullmatch(line):
            yield Row(number, match[1], match[2].rstrip().replace("|", " "))
        elif not line.lstrip().startswith("#"):
            yield Row(number, line.split()[0], None)


def icdar_rows(text: str) -> Iterator[Row]:
    """`word_1.png, "text"`, with a backslash before a quote or a backslash."""
    for number, line in numbered_lines(text):
        name, comma, label = (part.strip() for part in line.partition(","))
        if len(label) > 1 and label[0] == label[-1] == '"':
            label = re.sub(r'\\(["\\])', r"\1", label[1:-1])
        yield Row(number, name, label if comma else None)
