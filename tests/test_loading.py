import shutil
import subprocess
import sys

import onnx
import pytest
from onnx import helper

import crnn
from crnn.engines.onnx_graph import build_graph
from tests.painted import paint, painted_model, write_lines


@pytest.fixture
def graph():
    return build_graph(*painted_model())


def saved(model, folder):
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_each_model_file_is_enough_by_itself(painted, graph, tmp_path):
    import torch

    spec, weights = painted_model()
    state = {f"network.{name}": torch.tensor(value) for name, value in weights.items()}
    folders = [tmp_path / name for name in "abc"]
    for folder in folders:
        folder.mkdir()
    shutil.copy(painted, folders[0])
    saved(graph, folders[1])
    torch.save({"state_dict": state, **spec.to_metadata()}, folders[2] / "last.ckpt")
    for folder in folders:
        for model in (folder, *folder.iterdir()):
            assert crnn.load(model).read([paint("é ſ")])[0].text == "é ſ"


def test_reading_imports_neither_torch_nor_lightning(painted, tmp_path):
    script = (
        "import os, sys; from crnn.cli.main import main; main(sys.argv[1:]);"
        "print({'torch', 'lightning'} & set(sys.modules), os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    arguments = ["predict", write_lines(tmp_path, {"a.png": "a"}), "--model", painted]
    command = [sys.executable, "-c", script, *arguments, "--device", "cpu"]
    assert subprocess.check_output(command, text=True).endswith("\nset() 1\n")


@pytest.mark.parametrize("in_node", [False, True])
def test_a_model_cannot_read_other_files(graph, tmp_path, monkeypatch, in_node):
    monkeypatch.chdir(tmp_path)
    tensor = graph.graph.initializer[0]
    (tmp_path / "private").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, "private")
    tensor.ClearField("raw_data")
    if in_node:
        graph.graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
        del graph.graph.initializer[0]
    with pytest.raises(crnn.CrnnError, match="takes data from other files"):
        crnn.load(saved(graph, tmp_path))


@pytest.mark.parametrize(("domain", "operator"), [("", "Loop"), ("com.microsoft", "EPContext")])
def test_a_model_has_only_arithmetic(graph, tmp_path, domain, operator):
    graph.graph.node.append(helper.make_node(operator, [], ["extra"], domain=domain))
    with pytest.raises(crnn.CrnnError, match=f"no '{operator}' operator"):
        crnn.load(saved(graph, tmp_path))


def test_damaged_and_foreign_models_are_named(graph, tmp_path):
    path = saved(graph, tmp_path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(crnn.CrnnError, match=r"model\.onnx is damaged"):
        crnn.load(path)
    graph.metadata_props[0].value = graph.metadata_props[0].value.replace("abc", "")
    with pytest.raises(crnn.CrnnError, match="does not match its spec"):
        crnn.load(saved(graph, tmp_path)).read([paint("x")])
    del graph.metadata_props[:]
    with pytest.raises(crnn.CrnnError, match="no spec inside"):
        crnn.load(saved(graph, tmp_path))
    del graph.graph.node[0]
    with pytest.raises(crnn.CrnnError, match="cannot be loaded"):
        crnn.load(saved(graph, tmp_path))


@pytest.mark.parametrize(
    ("option", "message"),
    [({"threads": 0}, "threads"), ({"batch_size": 0}, "batch size"), ({"device": "x"}, "device")],
)
def test_wrong_options(painted, option, message):
    with pytest.raises(crnn.CrnnError, match=message):
        crnn.load(painted, **option)
