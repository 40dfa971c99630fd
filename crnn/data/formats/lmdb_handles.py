"""This process's handles on LMDB databases.

LMDB allows a process one handle on a database, and none that was inherited through a fork.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import lmdb

from crnn.errors import CrnnError

_TRANSACTIONS_A_HANDLE = 256
"""Mapped pages count as the process's memory until it lets go, so handles are renewed."""


@dataclass
class _Handle:
    environment: lmdb.Environment
    process: int
    uses: int = 0


_handles: dict[str, _Handle] = {}
_lock = threading.Lock()


@contextmanager
def transaction(database: str, *, afresh: bool = False) -> Iterator[lmdb.Transaction]:
    """For a few reads; other threads wait. `database` is the data file's real path."""
    with _lock:
        try:
            handle = _handle(database, afresh)
            handle.uses += 1
            with handle.environment.begin() as rows:
                yield rows
        except lmdb.Error as error:
            raise CrnnError(f"{database} is not a readable LMDB database: {error}") from error


def _handle(database: str, afresh: bool) -> _Handle:
    if handle := _handles.get(database):
        if handle.process == os.getpid() and handle.uses < _TRANSACTIONS_A_HANDLE and not afresh:
            return handle
        _handles.pop(database).environment.close()
    # Without a lock file, a database on a read-only disk opens too.
    environment = lmdb.open(database, subdir=False, readonly=True, lock=False, readahead=False)
    needed = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
    if os.path.getsize(database) < needed:  # Reading past its end would kill the process.
        environment.close()
        raise CrnnError(f"{database} is cut short; copy it again")
    _handles[database] = _Handle(environment, os.getpid())
    return _handles[database]
