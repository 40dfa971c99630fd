import inspect
import os
import sys

import pytest

from crnn.errors import CrnnError
from crnn.files import read_text, walk_files
from tests.data.files import write


def test_bom_and_line_endings_leave_no_trace(tmp_path):
    write(tmp_path, {"a.txt": "\ufeffé\r\nb\rc\u2028d\n"})
    assert read_text(tmp_path / "a.txt") == "é\nb\nc\u2028d\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_with_its_option(tmp_path, encoding):
    text = "ab\ncd" if encoding == "utf-16-le" else "ab\ncé"
    write(tmp_path, {"a.txt": text.encode(encoding)})
    with pytest.raises(CrnnError, match=r"a\.txt.*--encoding.*dataset\.encoding"):
        read_text(tmp_path / "a.txt", "utf-8")
    assert read_text(tmp_path / "a.txt", encoding) == text


def test_files_come_sorted_by_path_without_hidden_ones(tmp_path):
    names = ["a-b/1", "a.png", "a/1", "a/b/2", "b"]
    write(tmp_path, dict.fromkeys([*names, "._a.png", ".git/x"], ""))
    assert list(walk_files(str(tmp_path))) == [str(tmp_path / name) for name in names]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_followed_but_not_round_a_loop(tmp_path):
    write(tmp_path, {"data/a": "", "elsewhere/b": ""})
    (tmp_path / "data/loop").symlink_to(tmp_path / "data")
    (tmp_path / "data/more").symlink_to(tmp_path / "elsewhere")
    found = walk_files(str(tmp_path / "data"))
    assert list(found) == [str(tmp_path / "data/a"), str(tmp_path / "data/more/b")]


def test_a_pipe_is_not_listed(tmp_path):
    os.mkfifo(write(tmp_path, {"a.png": None}) / "b.png")
    assert list(walk_files(str(tmp_path))) == [str(tmp_path / "a.png")]


def test_a_tree_may_be_deeper_than_pythons_stack(tmp_path):
    path = "d/" * 150 + "a.txt"
    write(tmp_path, {path: "a"})
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 50)
    try:
        found = list(walk_files(str(tmp_path)))
    finally:
        sys.setrecursionlimit(limit)
    assert found == [str(tmp_path / path)]
