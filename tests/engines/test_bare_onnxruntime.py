import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageOps

import crnn
from crnn.bundled import find_model
from crnn.lines import prepare
from tests.pages.typeset import one_line

MANUAL = Path(__file__).parents[2] / "docs" / "reading.md"


def framed(image):
    return ImageOps.expand(image, 2, 0)


LINES = {
    "on light": one_line,
    "on dark": lambda: ImageOps.invert(one_line()),
    "large": lambda: one_line(size=70),
    "small": lambda: one_line(size=14),
    "faint": lambda: one_line().point(lambda tone: 180 + tone // 10),
    "in colour": lambda: ImageOps.colorize(one_line(), "yellow", "navy"),
    "on dark in a light frame": lambda: ImageOps.invert(framed(one_line())),
    "little ink": lambda: one_line("7" + " " * 200),
    "little ink on dark": lambda: ImageOps.invert(one_line("7" + " " * 200)),
    "narrow": lambda: one_line("l").crop((5, 0, 15, 36)),
}


@pytest.mark.parametrize("kind", LINES)
@pytest.mark.parametrize("model", ["starter", "handwriting"])
def test_the_manuals_example_reads_as_crnn_does(tmp_path, monkeypatch, capsys, model, kind):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    (example,) = (code for code in examples if "onnxruntime" in code)
    monkeypatch.chdir(tmp_path)
    shutil.copy(find_model(model, for_cpu=True), "model.onnx")
    (image := LINES[kind]()).save("line.png")
    exec(example, names := {})
    recognizer = crnn.load("model.onnx")
    assert np.array_equal(names["pixels"], prepare(image, recognizer.spec.geometry).pixels[0])
    (expected,) = recognizer.read(["line.png"], layout="line")
    assert capsys.readouterr().out == expected.text + "\n"
    assert "harbour" in expected.text or kind.startswith(("little", "narrow"))
