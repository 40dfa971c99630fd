"""Runs a command, and takes its time and memory. Memory is read from /proc, so this needs Linux."""

import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

CRNN = [sys.executable, "-m", "crnn"]
TRAIN = [sys.executable, "-m", "crnn.train"]


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the sum over its processes. Shared pages count for each, so this errs high."""
    output: str


def measure(command: Sequence[str | Path], cores: int | None = None) -> Run:
    """Exits with the command's messages if it fails."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    peak, ended = 0, threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not ended.wait(0.05):
            peak = max(peak, _resident_bytes(pid))

    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=log, preexec_fn=lambda: os.sched_setaffinity(0, allowed)
        )
        threading.Thread(target=watch, args=[process.pid]).start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            ended.set()
        seconds = time.perf_counter() - start
        output.seek(0)
        log.seek(0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command[:12]))}\n{log.read().decode()}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, output.read())


def _resident_bytes(pid: int) -> int:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        tasks = list(Path(f"/proc/{pid}/task").glob("*/children"))
        children = [int(child) for task in tasks for child in task.read_text().split()]
    except OSError:
        return 0
    return pages * resource.getpagesize() + sum(map(_resident_bytes, children))
