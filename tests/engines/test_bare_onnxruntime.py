import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import crnn
from crnn.engines.onnx_graph import build_graph
from tests.models import random_model

MANUAL = Path(__file__).parents[2] / "docs" / "reading.md"


@pytest.mark.parametrize("tones", [(40, 220), (200, 30)], ids=["on light", "on dark"])
def test_the_manuals_example_reads_as_crnn_does(tmp_path, monkeypatch, capsys, tones):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    (example,) = (code for code in examples if "onnxruntime" in code)
    monkeypatch.chdir(tmp_path)
    paper = np.uint8(tones).take(np.random.default_rng(0).random((4, 50)) > 0.3)
    graph = build_graph(*random_model("abcdefgh"))
    (tmp_path / "model.onnx").write_bytes(graph.SerializeToString())
    Image.fromarray(paper.repeat(8, axis=0).repeat(8, axis=1)).save("line.png")
    exec(example, {})
    (expected,) = crnn.load("model.onnx").read(["line.png"], layout="line")
    assert len(expected.text) > 3
    assert capsys.readouterr().out == expected.text + "\n"
