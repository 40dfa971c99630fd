import os
from collections import OrderedDict

import pytest
import torch

from crnn.errors import CrnnError
from crnn.model.checkpoint import read_torch_file


def saved(content, path):
    torch.save(content, path, _use_new_zipfile_serialization=False)
    return path


class Reduced:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def test_views_parameters_and_types_come_back(tmp_path):
    flat = torch.arange(24.0)
    content = OrderedDict(
        turned=flat[4:16].view(3, 4).T,
        rest=flat[16:],
        half=torch.nn.Parameter(torch.ones(2, 3).half()),
        nested={"steps": torch.tensor(7), "empty": torch.ones(0).double()},
        others=[
            torch.arange(3).to(t) for t in (torch.uint8, torch.int, torch.bool, torch.bfloat16)
        ],
    )
    torch.testing.assert_close(read_torch_file(saved(content, tmp_path / "a.pth")), content)


@pytest.mark.filterwarnings("ignore:TypedStorage")
def test_the_forms_of_torch_0_are_read(tmp_path):
    state = torch.arange(8.0).storage(), 2, (2, 3), (3, 1)
    content = {
        "rebuilt": Reduced(torch._utils._rebuild_tensor, state),
        "set": Reduced(torch.FloatTensor, (), state),
    }
    path = saved(content, tmp_path / "a.pth")
    path.write_bytes(path.read_bytes().replace(b"ctorch\nFloat", b"ctorch.cuda\nFloat"))
    expected = dict.fromkeys(content, torch.arange(2.0, 8.0).view(2, 3))
    torch.testing.assert_close(read_torch_file(path), expected)


def test_no_code_is_run(tmp_path):
    path = saved({"a": Reduced(os.mkdir, (str(tmp_path / "made"),))}, tmp_path / "a.pth")
    with pytest.raises(CrnnError, match="more than tensors"):
        read_torch_file(path)
    assert not (tmp_path / "made").exists()


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    whole = saved({"a": torch.ones(5), "b": torch.ones(1)}, tmp_path / "a.pth").read_bytes()
    for length in range(len(whole)):
        (tmp_path / "cut.pth").write_bytes(whole[:length])
        with pytest.raises(CrnnError, match="damaged"):
            read_torch_file(tmp_path / "cut.pth")
