import pytest

from tests.training.runs import QUICK, write_words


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
