import pickle
import sys

import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from crnn.data.dataset import read_dataset
from crnn.errors import CrnnError
from tests.data.files import TRICKY_LABELS, listed, picture, png, reasons


@pytest.mark.parametrize("cell", [lambda data: {"bytes": data, "path": "x.png"}, bytes])
def test_rows_of_several_groups(tmp_path, cell):
    texts = [*TRICKY_LABELS, None]
    images = [cell(png(number)) for number in range(len(texts))]
    table = pa.table({"id": list(map(str, texts)), "image": images, "text": texts})
    write_table(table, tmp_path / "train.parquet", row_group_size=4)
    dataset = pickle.loads(pickle.dumps(read_dataset(tmp_path)))
    assert [sample.text for sample in dataset] == TRICKY_LABELS
    assert reasons(dataset) == [(f"train.parquet#{len(texts)}", "missing label")]
    for number in (9, 0, 5):
        assert dataset[number].image.open().tobytes() == picture(number).tobytes()


def test_refusals_give_the_cause(tmp_path, monkeypatch):
    path = tmp_path / "a.parquet"
    write_table(pa.table({"image": [png(0)], "label": [3]}), path)
    with pytest.raises(CrnnError, match="columns image, label"):
        listed(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(CrnnError, match=r"cannot read .*a\.parquet as Parquet"):
        listed(path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(CrnnError, match="pip install pyarrow"):
        listed(path)
