"""The files that torch wrote before 1.6, which `torch.load` now opens only by trusting them.

Such a file is five pickles, of which the fourth is the content and the fifth lists its storages.
Each storage then follows as a count and raw values.
"""

import os
import pickle
from collections import OrderedDict
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor

_KINDS = ("Half", "BFloat16", "Float", "Double", "Bool", "Byte", "Char", "Short", "Int", "Long")
_COUNT_BYTES = 8


def read_old_torch_file(file: IO[bytes]) -> Any:
    storages: dict[str, Tensor] = {}
    *_, content, keys = (_TensorsOnly(file, storages).load() for _ in range(5))
    for key in keys:
        values = storages.pop(key)
        count = int.from_bytes(file.read(_COUNT_BYTES), "little")
        if count != values.numel():
            raise pickle.UnpicklingError(f"storage {key} has another size than was stated")
        size = values.nbytes
        values.view(torch.uint8).numpy()[:] = np.frombuffer(file.read(size), np.uint8, size)
    if storages:
        raise pickle.UnpicklingError("a storage is missing")
    return content


class _TensorsOnly(pickle.Unpickler):
    """Imports nothing: each name that it accepts stands for something of our own choosing."""

    def __init__(self, file: IO[bytes], storages: dict[str, Tensor]) -> None:
        super().__init__(file, encoding="latin-1")
        self._storages, self._room = storages, os.fstat(file.fileno()).st_size

    def find_class(self, module: str, name: str) -> Any:
        kind = name.removesuffix("Storage").removesuffix("Tensor")
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda values, start, shape, strides, *_: values.as_strided(
                    shape, strides, values.storage_offset() + start
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if kind in _KINDS and name != kind:
                tensor_type = getattr(torch, f"{kind}Tensor")
                return tensor_type.dtype if name.endswith("Storage") else tensor_type
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, reference: Any) -> Tensor:
        _, dtype, key, _, count, view = reference
        if key not in self._storages:
            self._room -= count * dtype.itemsize
            if self._room < 0:
                raise pickle.UnpicklingError("the storages are larger than the file")
            self._storages[key] = torch.empty(count, dtype=dtype)
        return self._storages[key][view[1] : view[1] + view[2]] if view else self._storages[key]
