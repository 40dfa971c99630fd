import shutil
import subprocess
import sys

import pytest

import crnn.ext


@pytest.mark.parametrize("name", crnn.ext.MODULES)
def test_an_edited_source_makes_its_module_stale(name, tmp_path, monkeypatch):
    monkeypatch.setattr(crnn.ext, "SOURCES", shutil.copytree(crnn.ext.SOURCES, tmp_path / "ext"))
    assert crnn.ext.load(name).__name__ == f"crnn.ext.{name}"
    with (crnn.ext.SOURCES / name.removeprefix("_") / "module.cpp").open("a") as source:
        source.write("// edited\n")
    with pytest.raises(ImportError, match=r"other sources: run `pip install \.`"):
        crnn.ext.load(name)


def test_a_checkout_that_was_never_built_gives_the_remedy():
    # Without site-packages, only the sources are in sight.
    command = [sys.executable, "-S", "-E", "-c", "from crnn.ext import _loss"]
    result = subprocess.run(
        command, cwd=crnn.ext.SOURCES.parents[1], capture_output=True, text=True
    )
    assert result.stderr.splitlines()[-1].startswith(
        "ImportError: crnn.ext._loss is not compiled for this Python: run `pip install .`"
    )
