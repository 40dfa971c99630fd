import pytest

from tests.training.runs import QUICK, train, write_words


@pytest.fixture(scope="session")
def words(tmp_path_factory):
    """Folders of 32 training and 25 validation images."""
    folder = tmp_path_factory.mktemp("words")
    write_words(folder / "train", 32)
    write_words(folder / "val", 25, seed=1)
    return folder


@pytest.fixture(scope="session")
def settings(words):
    return [*QUICK, f"dataset.train={words / 'train'}", f"dataset.val={words / 'val'}"]


@pytest.fixture(scope="session")
def run(settings, tmp_path_factory):
    """A run that has learned to read the words."""
    folder = tmp_path_factory.mktemp("runs") / "learned"
    assert train("+experiment=lines", *settings, "epochs=80", f"out={folder}") == 0
    return folder
