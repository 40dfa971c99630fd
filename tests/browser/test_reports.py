import os

import pytest
from selenium.webdriver import Keys

from crnn.browser.differences import marked_differences
from crnn.cli.main import main
from tests.browser.using import eventually, field, found, press, retype, texts
from tests.data.files import listed
from tests.painted import write_lines, write_painted_model


@pytest.fixture
def report(browser, painted, tmp_path):
    def show(command, lines, *options, model=painted, direction="ltr"):
        data, page = write_lines(tmp_path / "data", lines, direction), tmp_path / f"{command}.html"
        assert (
            main([command, data, "--model", model, "--report", str(page), *map(str, options)]) == 0
        )
        browser.get(page.as_uri())

    return show


@pytest.fixture
def download(browser, tmp_path):
    """The dataset's labels under the file that Ctrl+S gives."""

    def labels():
        file = tmp_path / "corrections.tsv"
        press(browser, "s", holding=Keys.CONTROL)
        eventually(lambda: file.exists() and file.stat().st_size)
        kept = file.replace(tmp_path / "kept.tsv")
        return [text for _, text in listed(tmp_path / "data", corrections=kept)]

    return labels


def wrong(count):
    """Alike, so that the audit keeps them in order."""
    return {f"{number:03}.png": ("a", "b") for number in range(count)}


def test_edits_outlast_a_reload_a_download_and_a_new_report(browser, report, download, tmp_path):
    report("audit", wrong(4))
    press(browser, Keys.ENTER, Keys.END, "!")
    assert download() == ["a", "a!", "b", "b"]
    browser.refresh()
    assert field(browser) == "a!"
    press(browser, Keys.ENTER)
    retype(browser, '"x ""y"""')
    assert download() == ["a", "a!", '"x ""y"""', "b"]
    report("audit", {}, "--corrections", tmp_path / "kept.tsv")
    assert "corrections in" in found(browser, ".intro")[0].text
    press(browser, Keys.ARROW_DOWN * 2, Keys.ENTER)
    assert download() == ["a", "a!", '"x ""y"""', "a"]


def test_only_what_was_meant_is_a_correction(browser, report, download):
    report("audit", wrong(5))
    press(browser, "x", Keys.BACKSPACE, Keys.ARROW_DOWN)
    retype(browser, "")
    press(browser, Keys.ENTER)
    assert "Type the line's text" in found(browser, ".current")[0].text
    press(browser, Keys.ARROW_DOWN, "x")
    press(browser, Keys.ENTER, holding=Keys.ALT)
    press(browser, Keys.F2, "c", Keys.ENTER, "x", Keys.ESCAPE)
    assert download() == ["b", "b", "b", "bc", "b"]


def test_any_name_and_text_survive_the_page(browser, report, download, capsysbinary):
    text = '</script>"><b>&amp;'
    report("audit", {os.fsdecode(b"a&b/\xe9\t.png"): (text, "wrong")})
    assert capsysbinary.readouterr().out.startswith(b"a&b/\xe9")
    assert not found(browser, "article b")
    press(browser, Keys.ENTER)
    assert download() == [text]


def test_the_focused_line_is_never_hidden(browser, report):
    report("audit", wrong(43))
    for key in [Keys.ENTER] * 41 + [Keys.ARROW_UP] * 4:
        press(browser, key)
    assert "037.png" in found(browser, ".current")[0].text
    for _ in range(6):
        press(browser, Keys.TAB, holding=Keys.SHIFT)
        assert browser.execute_script(
            "const at = document.activeElement, {x, y} = at.getBoundingClientRect();"
            "return document.elementFromPoint(x + 9, y + 3) === at"
        )


@pytest.mark.parametrize("command", ["audit", "evaluate"])
def test_each_line_is_legible_and_runs_its_own_way(browser, report, tmp_path, command):
    model = write_painted_model(tmp_path / "rtl.safetensors", "rtl")
    lines = {"a.png": ("ab, c.", "ab; c."), "b.png": ("اب" * 100, "ات" + "اب" * 99)}
    report(command, lines, model=model, direction="rtl")
    for line in found(browser, "article"):
        directions = {
            each.value_of_css_property("direction") for each in found(line, "dd, textarea")
        }
        assert directions == ({"ltr"} if "a.png" in line.text else {"rtl"})
        assert min(strip.size["height"] for strip in found(line, ".strip")) >= 30


def test_the_evaluation_states_its_conditions(browser, report):
    report("evaluate", {"a.png": ("a", "b"), "sign.png": ("a", "?")}, "--scene-text")
    assert "only 0-9 and a-z" in found(browser, "body")[0].text
    assert "sign.png" in texts(browser, "details")[0]


@pytest.mark.parametrize(
    ("label", "reading", "marked"),
    [
        ("aq\u0301b", "aqb", ["q\u0301", "q"]),
        ("سلام", "سلأم", ["لا", "لأ"]),
        ("a\xadb", "ab", ["SHY"]),
        ("a\tb", "a b", ["TAB", " "]),
    ],
)
def test_a_difference_always_has_something_to_show(label, reading, marked):
    sides = marked_differences(label, reading)
    assert [text for side in sides for text, kind in side if kind != "same"] == marked
