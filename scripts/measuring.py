"""Runs a command, and takes its time and memory. Memory is read from /proc, so this needs Linux."""

import compileall
import functools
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

import crnn

CRNN = [sys.executable, "-m", "crnn"]
TRAIN = [sys.executable, "-m", "crnn.train"]


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the sum over its processes. Shared pages count for each, so this errs high."""
    output: str
    messages: str


def measure(
    command: Sequence[str | Path],
    cores: int | None = None,
    statuses: Sequence[int] = (0,),
    caps: Sequence[tuple[int, int]] = (),
) -> Run:
    """Exits with the command's messages if it fails. `caps` pairs resources with their limits."""

    def confine() -> None:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
        for kind, limit in caps:
            resource.setrlimit(kind, (limit, limit))

    _compile()
    peak, ended = 0, threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not ended.wait(0.05):
            peak = max(peak, _resident_bytes(pid))

    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=log, preexec_fn=confine)
        threading.Thread(target=watch, args=[process.pid]).start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            ended.set()
        seconds = time.perf_counter() - start
        output.seek(0)
        log.seek(0)
        messages = log.read().decode(errors="replace")
        if os.waitstatus_to_exitcode(status) not in statuses or "Traceback (most" in messages:
            sys.exit(f"failed: {' '.join(map(str, command[:12]))}\n{messages}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6, output.read(), messages)


@functools.cache
def _compile() -> None:
    """As pip does. An editable install may have no bytecode, which adds 0.05 s to each start."""
    compileall.compile_dir(Path(crnn.__file__).parent, quiet=1)


def _resident_bytes(pid: int) -> int:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        tasks = list(Path(f"/proc/{pid}/task").glob("*/children"))
        children = [int(child) for task in tasks for child in task.read_text().split()]
    except OSError:
        return 0
    return pages * resource.getpagesize() + sum(map(_resident_bytes, children))
