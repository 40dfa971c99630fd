import re
import sys

import crnn.ext
from crnn.cli.main import main
from crnn.model.ctc import known_answer


def test_a_sound_installation(capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    for topic in ["torch", "SIMD", "threads", "CUDA", "NVRTC", "text shaping"]:
        assert re.search(rf"^{topic} +\S", report, re.MULTILINE)
    assert re.search("loss on cpu +the known answer is right", report)


def test_a_wrong_answer_is_a_problem(capsys, monkeypatch):
    monkeypatch.setattr(known_answer, "COST", 2.0)
    assert main(["doctor"]) == 1
    assert re.search("loss on cpu +PROBLEM: a known answer", capsys.readouterr().out)


def test_an_old_binding_gets_its_remedy(capsys, monkeypatch, tmp_path):
    record = tmp_path / "warpctc_pytorch-0.1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: warpctc-pytorch\nVersion: 0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["doctor"]) == 1
    assert "pip uninstall warpctc-pytorch" in capsys.readouterr().out


def test_a_torchvision_of_another_torch_gets_its_remedy(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision", None)
    assert main(["doctor"]) == 1
    assert re.search("torchvision +PROBLEM: .*pip install", capsys.readouterr().out)


def test_a_stale_module_gets_its_remedy(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(crnn.ext, "SOURCES", tmp_path)
    assert main(["doctor"]) == 1
    assert re.search("compiled modules +PROBLEM: .*pip install", capsys.readouterr().out)
