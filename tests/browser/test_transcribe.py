import http.client
import json
import shlex
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from selenium.webdriver import Keys

from crnn.cli.main import main
from crnn.cli.transcribe import training_command
from tests.browser.using import eventually, field, found, press, retype, texts
from tests.data.files import page_xml
from tests.painted import paint, write_painted_model
from tests.painted_pages import stacked

LINES = ["the longest line", "a shorter one", "third", "end"]


@pytest.fixture
def start(painted, tmp_path):
    """Runs `crnn transcribe` on a page whose lines are marked, and gives it with its address."""
    processes = []

    def run(lines=LINES, *options, direction="ltr"):
        page = stacked(lines, direction)
        page.save(tmp_path / "p.png")
        (tmp_path / "p.xml").write_text(page_xml("p.png", [None] * len(lines), page.size))
        command = [sys.executable, "-m", "crnn", "transcribe", tmp_path / "p.xml", "--no-browser"]
        command += ["-o", tmp_path / "lines", "--model", painted, *options]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1], processes[-1].stdout.readline().strip()

    yield run
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def labels(tmp_path):
    return lambda: [file.read_text("utf-8") for file in sorted(tmp_path.glob("lines/*.gt.txt"))]


def test_a_sitting(browser, start, labels, tmp_path):
    server, address = start()
    browser.get(address)
    assert (field(browser), labels()) == (LINES[0], [])
    eventually(lambda: found(browser, ".current img")[0].get_property("naturalWidth"))
    press(browser, Keys.F2)
    eventually(lambda: found(browser, "#page img")[0].get_property("naturalWidth"))
    press(browser, Keys.END, Keys.F4, Keys.ARROW_RIGHT, Keys.ENTER, Keys.ENTER)
    symbol = texts(browser, "#palette button")[1]
    press(browser, Keys.ENTER, holding=Keys.SHIFT)
    press(browser, Keys.ENTER, Keys.ARROW_UP)
    eventually(lambda: labels() == [f"{LINES[0]}{symbol}\n", "third\n"])
    press(browser, Keys.ENTER, holding=Keys.ALT)
    eventually(lambda: len(labels()) == 1)
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0

    browser.get(start()[1])
    assert texts(browser, "#tabs button") == [
        "To do 1",
        "Confirmed 1",
        "Skipped 1",
        "Rejected 1",
        "All 4",
    ]
    assert field(browser) == "end"
    assert f"dataset.train={tmp_path / 'lines'}" in texts(browser, "#command")[0]


def test_a_killed_server_is_shown_and_loses_nothing(browser, start, labels):
    server, address = start()
    browser.get(address)
    press(browser, Keys.ENTER)
    eventually(labels)
    server.kill()
    server.wait()
    retype(browser, "typed meanwhile")
    press(browser, Keys.ENTER)
    eventually(lambda: "1 line is not saved" in found(browser, "#alarm")[0].text)
    browser.get(start()[1])
    press(browser, Keys.ENTER)
    eventually(lambda: labels() == [f"{LINES[0]}\n", "typed meanwhile\n"])


def test_a_second_tab_replaces_nothing_unseen(browser, start, labels):
    address, first = start()[1], browser.current_window_handle
    browser.get(address)
    browser.switch_to.new_window()
    browser.get(address)
    retype(browser, "careful work")
    press(browser, Keys.ENTER)
    eventually(labels)
    browser.close()
    browser.switch_to.window(first)
    press(browser, Keys.ENTER)
    eventually(lambda: "careful work" in found(browser, "#alarm")[0].text)
    assert labels() == ["careful work\n"]
    found(browser, "#alarm button")[0].click()
    eventually(lambda: labels() == [f"{LINES[0]}\n"])


def test_right_to_left_with_a_doubt(browser, start, labels, tmp_path):
    model = write_painted_model(tmp_path / "rtl.safetensors", "rtl")
    line = paint("ابت", "rtl")
    line.paste(paint("ا", ink=150), (24, 0))
    browser.get(start([line], "--model", model, direction="rtl")[1])
    assert browser.switch_to.active_element.value_of_css_property("direction") == "rtl"
    press(browser, Keys.END, " 12")
    assert texts(browser, ".field mark") == ["ا"]
    press(browser, Keys.ENTER)
    eventually(lambda: labels() == ["ابت 12\n"])


def test_ten_thousand_lines_are_as_quick_as_a_few(browser, start, labels, tmp_path):
    server, _ = start()
    server.kill()
    server.wait()
    (record,) = tmp_path.glob("lines/.crnn/*.json")
    page = json.loads(record.read_text())
    page["lines"] += [page["lines"][3] | {"file": f"{n}.png"} for n in range(9996)]
    record.write_text(json.dumps(page))
    for line in page["lines"][4:]:
        (tmp_path / "lines" / line["file"]).hardlink_to(tmp_path / "lines/p_0004.png")
    address, begun = start()[1], time.monotonic()
    browser.get(address)
    press(browser, Keys.ENTER * 45)
    eventually(lambda: len(labels()) == 45)
    assert time.monotonic() - begun < 20
    assert len(found(browser, "article")) <= 40
    assert texts(browser, "#tabs b")[-1] == "10,000"


def test_only_its_own_page_is_answered(start, labels, painted, tmp_path, capsys):
    address = urlsplit(start()[1])
    assert address.hostname == "127.0.0.1"

    def status(path, query=address.query, text=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        body = text and json.dumps({"state": "confirmed", "text": text, "seen": None})
        connection.request("POST" if text else "GET", f"{path}?{query}", body, headers)
        with connection.getresponse() as response:
            return response.status

    for path, text in [("/", None), ("/lines/0/image", None), ("/lines/0", "x")]:
        assert status(path, "", text) == status(path, "token=%C3%A9", text) == 403
        assert status(path, text=text, Host="other.invalid") == 403
        assert status(path, text=text, Origin="http://127.0.0.1:1") == 403
    assert status("/lines/4/image") == status("/../p.xml") == 404
    assert status("/lines/0", text="a\nb") == status("/lines/0", text=" ") == 422
    assert status("/lines/0", text="\ud800") == 400
    (outside := tmp_path / "outside").write_text("kept")
    (tmp_path / "lines/p_0002.gt.txt").symlink_to(outside)
    assert status("/lines/1", text="x") == 422
    assert status("/lines/0", text="x", Origin=f"http://{address.netloc}") == 200
    assert labels() == ["x\n", "kept"]
    again = ["transcribe", str(tmp_path / "p.xml"), "-o", str(tmp_path / "lines")]
    assert main([*again, "--port", str(address.port)]) == main(again) == 2
    assert "is in use by another" in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["lines", "my lines (2)", 'l\'été, "a"=b', "2024"])
def test_the_training_command_names_the_folder(folder):
    override = shlex.split(training_command(folder, None))[-1]
    assert OverridesParser.create().parse_override(override).value() == folder
