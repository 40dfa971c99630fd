"""Loads compiled kernels on a GPU, and launches them on torch's current stream."""

import ctypes
from typing import Any

import torch
from cuda.bindings import driver

from crnn.model.ctc.cuda import Launch

KERNELS = ("ctc_upload", "ctc_emissions", "ctc_sweep", "ctc_gradient")


class LoadedKernels:
    """Lives as long as the process, as a captured graph may still refer to the code."""

    def __init__(self, device_index: int, code: bytes) -> None:
        self._device_index = device_index
        _call(driver.cuInit, 0)
        # torch works in the device's primary context too.
        device = _call(driver.cuDeviceGet, device_index)
        self._context = _call(driver.cuDevicePrimaryCtxRetain, device)
        _call(driver.cuCtxPushCurrent, self._context)
        try:
            module = _call(driver.cuModuleLoadData, code)
            self._functions = {
                name: _call(driver.cuModuleGetFunction, module, name.encode()) for name in KERNELS
            }
        finally:
            _call(driver.cuCtxPopCurrent)

    def run(self, launches: list[Launch]) -> None:
        stream = driver.CUstream(torch.cuda.current_stream(self._device_index).cuda_stream)
        # Another device may be current, and autograd's thread may have no context at all.
        _call(driver.cuCtxPushCurrent, self._context)
        try:
            for kernel, grid, threads, argument in launches:
                # The driver wants an array with a pointer to each argument: here, an array of one.
                pointers = ctypes.c_char_p(argument)
                function, arguments = self._functions[kernel], ctypes.addressof(pointers)
                shape = (*grid, 1, threads, 1, 1)
                _call(driver.cuLaunchKernel, function, *shape, 0, stream, arguments, 0)
        finally:
            _call(driver.cuCtxPopCurrent)


def _call(function: Any, *arguments: Any) -> Any:
    result = function(*arguments)
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__} failed with {result[0].name}")
    return result[-1]
