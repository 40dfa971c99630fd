import json

from PIL import Image

from crnn.cli.main import main
from crnn.weights import write_weights
from tests.models import random_model


def test_labels_are_placed_and_failures_are_named(tmp_path, capsys):
    model = tmp_path / "model.safetensors"
    write_weights(model, *random_model("abc "))
    for name, label in [("good", "ab  c"), ("foreign", "abx"), ("long", "ab" * 100)]:
        Image.new("L", (300, 64), 255).save(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.gt.txt").write_text(label)
    assert main(["align", str(tmp_path), "--model", str(model)]) == 1
    out, err = capsys.readouterr()
    (row,) = map(json.loads, out.splitlines())
    assert (row["id"], row["text"]) == ("good.png", "ab c")
    assert [word["text"] for word in row["words"]] == ["ab", "c"]
    edges = [0, *(span[side] for span in row["symbols"] for side in ("start", "end")), 300]
    assert edges == sorted(edges)
    assert len(edges) == 10
    assert "foreign.png: cannot be aligned: 'x'" in err
    assert "long.png: cannot be aligned: the text needs 200 frames" in err
