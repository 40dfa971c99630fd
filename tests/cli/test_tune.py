import json

from PIL import Image

from crnn.cli.main import main
from crnn.decoding.language_model import LmWeights
from crnn.decoding.tuning import tune
from crnn.weights import write_weights
from tests.decoding.oracles import write_character_model
from tests.models import random_model


def test_the_search_follows_a_ridge_to_its_lowest_point():
    def errors(at):
        return round(1000 * ((at.weight - 0.8) ** 2 + (at.bonus - 2 * at.weight - 0.5) ** 2))

    assert tune(errors, LmWeights(0.3, 0.6)) == (0.8, 2.1)


def test_ties_keep_the_defaults():
    assert tune(lambda weights: 7, LmWeights(0.35, 0.75)) == (0.35, 0.75)


def test_the_printed_options_give_the_printed_error_rate(tmp_path, capsys):
    model = tmp_path / "model.safetensors"
    write_weights(model, *random_model("abc "))
    Image.linear_gradient("L").resize((200, 32)).save(tmp_path / "line.png")
    (tmp_path / "line.gt.txt").write_text("cab cab")
    arpa = write_character_model(tmp_path / "lm.arpa", ["cab cab"] * 9, order=6)
    common = [str(tmp_path), "--model", str(model), "--lm", str(arpa)]

    def cer(*options):
        assert main(["evaluate", *common, "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)["cer"]

    assert main(["tune", *common]) == 0
    options, summary = capsys.readouterr()
    tuned = cer(*options.split())
    assert f"{tuned:.2%} tuned" in summary
    assert tuned < cer()
