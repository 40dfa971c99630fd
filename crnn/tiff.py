"""Goes straight to any page of a TIFF. Pillow and libtiff would each walk all the others."""

import functools
import io
import mmap
import os
import struct
from typing import BinaryIO, cast

MAX_PAGES = 50_000
"""In a TIFF or a PDF."""

_SUBFILE_TYPE = 254
_REDUCED_OR_MASK = 0b101
_SHORT = 3


def page_headers(file: BinaryIO) -> tuple[bytes, ...]:
    """For each page, the file's header as it would be if that page came first.

    Thumbnails and masks are not pages. Empty for a file that is no TIFF.
    """
    head = file.read(16)
    order = {b"II": "<", b"MM": ">"}.get(head[:2])
    if not order or len(head) < 16:
        return ()
    is_big = b"+" in head[2:4]
    count_form, link_form = order + "HQ"[is_big], order + "IQ"[is_big]
    link_size = struct.calcsize(link_form)
    entry = struct.Struct(f"{order}HH{link_size}x{link_size}s")
    link, pages, seen = head[link_size : 2 * link_size], [], set()
    while any(link) and link not in seen:
        seen.add(link)
        pages.append(head[:link_size] + link)
        if len(pages) > MAX_PAGES:
            raise ValueError(f"the limit is {MAX_PAGES:,} pages; split the file")
        try:
            file.seek(struct.unpack(link_form, link)[0])
            (count,) = struct.unpack(count_form, file.read(struct.calcsize(count_form)))
            entries = entry.iter_unpack(file.read(min(count, 0xFFFF) * entry.size))
            kind = next((each[1:] for each in entries if each[0] == _SUBFILE_TYPE), (0, bytes(4)))
            link = file.read(link_size)
        except (struct.error, OSError, ValueError, OverflowError):
            break  # The damaged page is kept, so that it fails aloud.
        if struct.unpack_from(order + "IH"[kind[0] == _SHORT], kind[1])[0] & _REDUCED_OR_MASK:
            pages.pop()
    return tuple(pages)


def page_count(path: str) -> int:
    return max(len(_headers(path)), 1)


def open_page(path: str, page: int) -> BinaryIO:
    """The file, which seems to begin with that page, counted from 0."""
    if page >= page_count(path):
        raise ValueError(f"it has no page {page + 1}")
    headers = _headers(path)
    file = open(path, "rb")  # noqa: SIM115
    if not headers or file.peek(16).startswith(headers[page]):
        return file
    with file:
        mapped = _Mapped(file.fileno(), 0, access=mmap.ACCESS_COPY)
    mapped[: len(headers[page])] = headers[page]
    return cast(BinaryIO, mapped)


def _headers(path: str) -> tuple[bytes, ...]:
    status = os.stat(path)
    return _remembered_headers(os.path.abspath(path), status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=16)
def _remembered_headers(path: str, modified: int, size: int) -> tuple[bytes, ...]:
    with open(path, "rb") as file:
        return page_headers(file)


class _Mapped(mmap.mmap):
    """Pillow hands libtiff what `getvalue` gives, or else a copy of the whole file."""

    def getvalue(self) -> "_Mapped":
        return self

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")
