import os
from pathlib import Path

import pytest
from hypothesis import settings

# The suite runs in two processes; more threads than cores only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """Public datasets that may lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def painted(tmp_path_factory):
    """The file of a model that reads what `tests.painted.paint` draws."""
    from tests.painted import write_painted_model

    return write_painted_model(tmp_path_factory.mktemp("painted") / "model.safetensors")


@pytest.fixture
def finder_calls(monkeypatch):
    """Puts a finder of `tests.painted_pages` in the bundled one's place, and lists its images."""
    from tests.painted_pages import find_painted

    sizes = []

    def find(image, direction):
        sizes.append(image.size)
        return find_painted(image, direction)

    monkeypatch.setattr("crnn.loading.load_finder", lambda name="finder": find)
    return sizes


@pytest.fixture
def run_predict(painted, finder_calls, tmp_path, monkeypatch, capsys):
    """Runs `crnn predict` on painted lines and pages, and gives its status, stdout and stderr."""
    from crnn.cli.main import main

    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["predict", "--model", painted, *words]), *capsys.readouterr())
