import json
import shutil

import numpy as np
import onnx
import pytest

import crnn
from crnn.cli.main import main
from crnn.engines.export import checked_graph
from crnn.engines.int8 import quantize
from crnn.engines.onnx_graph import build_graph
from crnn.engines.onnx_runtime import onnx_engine
from crnn.engines.torch import torch_engine
from crnn.lines import Line, stack
from tests.models import random_model
from tests.painted import paint, write_lines


def test_the_exported_file_reads(painted, tmp_path):
    assert main(["export", "--model", painted, "-o", str(tmp_path / "a.onnx")]) == 0
    assert crnn.load(tmp_path / "a.onnx").read([paint("a b")])[0].text == "a b"


def test_a_mismatch_is_an_error(tmp_path):
    spec, weights = random_model()
    other = weights | {"head.weight": weights["head.weight"] * 1.05}
    with pytest.raises(crnn.CrnnError, match="differ from the network's"):
        checked_graph(spec, weights, torch_engine(spec, other), tmp_path / "a.onnx")


def test_only_an_earlier_export_is_replaced(painted, tmp_path, capsys):
    def export(name, *more):
        return main(["export", "--model", str(tmp_path), "-o", str(tmp_path / name), *more])

    shutil.copy(painted, tmp_path)
    assert export("a.onnx") == export("a.onnx") == 0
    for name in ("model.onnx", "model-int8.onnx"):
        shutil.copy(tmp_path / "a.onnx", tmp_path / name)
        assert export(name) == 2
        assert "--force" in capsys.readouterr().err
    assert export("model.onnx", "--force") == 0


@pytest.mark.parametrize("origin", ["lines of the dataset", "validation lines", "rendered lines"])
def test_int8_reports_the_cer_before_and_after(painted, tmp_path, capsys, monkeypatch, origin):
    monkeypatch.setattr("crnn.data.run_samples.RENDERED_LINES", 2)
    shutil.copy(painted, tmp_path)
    data = write_lines(tmp_path / "data", {"a.png": ("ab~", "abc"), "b.png": ("d", "d")})
    arguments = ["export", "--int8", "--model", str(tmp_path), "-o", str(tmp_path / "a.onnx")]
    if origin == "validation lines":
        (tmp_path / "config.yaml").write_text(json.dumps({"dataset": {"val": data}, "seed": 0}))
    assert main([*arguments, *["--dataset", data] * ("dataset" in origin)]) == 0
    out = capsys.readouterr().out
    assert f"in int8, on 2 {origin}" in out
    if "rendered" not in origin:  # The model reads bar codes, not type.
        assert "25.00% in float32, 25.00%" in out
        assert crnn.load(tmp_path / "a.onnx").read([paint("int8")])[0].text == "int8"


def test_int8_is_quantised_past_its_first_layer_and_close_to_float32():
    spec, weights = random_model()
    pixels = np.random.default_rng(0).integers(0, 256, (1, 32, 200), np.uint8)
    model = build_graph(spec, weights)
    quantized = quantize(spec, weights, [Line(pixels, (200, 32))])
    (body,) = (at.g for node in quantized.graph.node for at in node.attribute if at.name == "body")
    operators = [node.op_type for node in (*body.node, *quantized.graph.node)]
    assert [name for name in operators if name in ("Conv", "LSTM", "MatMul")] == ["Conv"]
    onnx.checker.check_model(quantized)
    exact, rounded = (onnx_engine(spec, each, "a")(*stack([pixels])) for each in (model, quantized))
    np.testing.assert_allclose(np.exp(rounded), np.exp(exact), atol=0.1)
