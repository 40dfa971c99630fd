"""Plans the launches of the kernels in crnn/ext/loss/kernels.cu."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from crnn.model.ctc.job import Job

WARP = 32
MAX_BLOCK = 256
ROWS_PER_BLOCK = 4

# TablePiece fills the 4 kB that every driver allows for a kernel's arguments.
PIECE_BYTES = 4080
TABLE_PIECE = struct.Struct(f"=Qi{PIECE_BYTES}s4x")


class Launch(NamedTuple):
    kernel: str
    grid: tuple[int, int]
    threads: int
    argument: bytes


@dataclass(frozen=True)
class CudaKernels:
    CELL: ClassVar[int] = 10  # Saved in cuda_saved.h

    run: Callable[[list[Launch]], None]

    def forward(self, job: Job, table: bytes, longest_label: int) -> None:
        # A thread for each label, and one for the last blank.
        threads = min(WARP * (longest_label // WARP + 1), MAX_BLOCK)
        directions = 2 if job.for_gradient else 1
        sweep = Launch("ctc_sweep", (job.samples, directions), threads, bytes(job))
        self.run([*_uploads(table, job.saved), _over_rows("ctc_emissions", job), sweep])

    def backward(self, job: Job) -> None:
        self.run([_over_rows("ctc_gradient", job)])


def _uploads(table: bytes, address: int) -> Iterator[Launch]:
    for start in range(0, len(table), PIECE_BYTES):
        entries = table[start : start + PIECE_BYTES]
        piece = TABLE_PIECE.pack(address + start, len(entries) // 4, entries)
        yield Launch("ctc_upload", (1, 1), MAX_BLOCK, piece)


def _over_rows(kernel: str, job: Job) -> Launch:
    blocks = -(-job.frames * job.samples // ROWS_PER_BLOCK)
    return Launch(kernel, (blocks, 1), ROWS_PER_BLOCK * WARP, bytes(job))
