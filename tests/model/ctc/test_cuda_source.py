"""What can be known of the CUDA path without a GPU."""

import itertools
import re
import shutil
import subprocess
import sys

import pytest
import torch

import crnn.ext
from crnn.errors import CrnnError
from crnn.model.ctc import devices
from crnn.model.ctc.cuda import CudaKernels
from crnn.model.ctc.known_answer import check_known_answer
from tests.model.ctc import emulator
from tests.model.ctc.batches import assert_equals_float64, random_batch

BARRIERS = [
    (name, match.span())
    for name, text in sorted(emulator.read_sources().items())
    for match in re.finditer(r"__sync(threads|warp)\(\);", text)
]


@pytest.fixture
def nvrtc():
    pytest.importorskip("cuda.bindings", reason="this build of torch comes without NVRTC")
    from crnn.model.ctc import nvrtc

    return nvrtc


@pytest.mark.parametrize(
    ("architecture", "dtype"),
    [
        (75, torch.bfloat16),
        (80, torch.float64),
        (86, torch.float32),
        (89, torch.float16),
        (90, torch.float32),
        (100, torch.bfloat16),
        (120, torch.float16),
    ],
)
def test_nvrtc_compiles_every_kernel(nvrtc, architecture, dtype):
    from crnn.model.ctc.driver import KERNELS

    code = nvrtc.compile_kernels(architecture, dtype)
    assert code.startswith(b"\x7fELF")
    assert all(f".text.{name}\0".encode() in code for name in KERNELS)


def test_a_card_newer_than_nvrtc_gets_ptx_without_atomics(nvrtc):
    ptx = nvrtc.compile_kernels(990, torch.float32)
    assert b".entry ctc_sweep" in ptx
    assert ptx.endswith(b"\0")
    assert not re.search(rb"\b(atom|red)\.", ptx)


def test_a_compiler_error_is_quoted(nvrtc):
    with pytest.raises(RuntimeError, match='identifier "int8" is undefined'):
        nvrtc.compile_kernels(90, torch.int8)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no CUDA toolkit")
def test_nvcc_compiles_the_source_alone(tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # nvcc does not start under ASan.
    source, cubin = crnn.ext.SOURCES / "loss" / "kernels.cu", tmp_path / "kernels.cubin"
    subprocess.run(["nvcc", "-cubin", f"-I{crnn.ext.SOURCES}", source, "-o", cubin], check=True)
    assert b"ctc_sweep" in cubin.read_bytes()


@pytest.mark.parametrize(("name", "span"), BARRIERS)
def test_the_emulator_catches_a_removed_barrier(monkeypatch, name, span):
    sources = emulator.read_sources()
    sources[name] = sources[name][: span[0]] + sources[name][span[1] :]
    kernels = emulator.emulated(emulator.build(sources, torch.float32), itertools.repeat(False))
    monkeypatch.setattr(devices, "kernels_for", lambda *_: kernels)
    with pytest.raises(AssertionError, match="not close"):
        assert_equals_float64("cpu", *random_batch([60], [40], 50))


def test_the_known_answer_passes_and_can_fail():
    kernels, cpu = emulator.emulated_kernels(torch.float16), torch.device("cpu")
    check_known_answer(kernels, cpu, torch.float16)
    wrong_type = emulator.emulated_kernels(torch.bfloat16)
    with pytest.raises(RuntimeError, match="known answer came out wrong"):
        check_known_answer(wrong_type, cpu, torch.float16)


@pytest.mark.parametrize("fault", ["no bindings", "wrong answer"])
def test_a_failed_first_use_names_the_cause_and_the_way_out(monkeypatch, fault):
    def wrong_answer(*_):
        raise RuntimeError("wrong answer")

    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    if fault == "no bindings":
        monkeypatch.setitem(sys.modules, "crnn.model.ctc.driver", None)
    else:
        monkeypatch.setattr(devices, "_load_cuda", lambda *_: CudaKernels(print))
        monkeypatch.setattr(devices, "check_known_answer", wrong_answer)
    cause = "pip install cuda-bindings" if fault == "no bindings" else fault
    with pytest.raises(CrnnError, match=f"cuda:7.*{cause}.*loss=torch"):
        devices.kernels_for(torch.device("cuda:7"), torch.float32)
