import pytest
from hydra import compose, initialize_config_dir
from hypothesis import given, settings
from hypothesis import strategies as st

from crnn.model.presets import CONFIG_FOLDER
from crnn.training.overrides import for_hydra
from crnn.training.request import values_of
from crnn.training.run import task_named


def composed(*arguments):
    with initialize_config_dir(str(CONFIG_FOLDER)):
        return values_of(compose("train", for_hydra(list(arguments))), {})


def parsed(*arguments):
    values = composed(*arguments)
    return task_named(values["task"]).SETTINGS.from_flat(values)


@settings(max_examples=20)
@given(st.text("ab0 ,=()[]~'\"#${}\\:*é数", max_size=8))
def test_any_path_arrives_as_typed(name):
    assert parsed(f"dataset.train=/a{name}/x").dataset.train == f"/a{name}/x"


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("007", "007"),
        ("[données, b c]", ["données", "b c"]),
        ("['a,b',c]", ["a,b", "c"]),
        ("'a,b'", "a,b"),
        ("null", None),
    ],
)
def test_lists_and_hydras_own_quoting_still_work(typed, value):
    assert composed(f"dataset.val={typed}")["dataset.val"] == value


def test_patterns_are_not_taken_for_lists():
    assert (
        parsed("dataset.synth.pattern=[A-Z]\\d{2,3}[a]").dataset.synth.pattern == r"[A-Z]\d{2,3}[a]"
    )


@pytest.mark.parametrize("file", sorted(CONFIG_FOLDER.glob("*/*.yaml")), ids=lambda file: file.stem)
def test_every_config_fits_the_schema(file):
    config = parsed(f"{file.parent.name}={file.stem}")
    assert config.resume is False
