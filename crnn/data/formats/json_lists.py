"""Labels as JSON or JSON Lines, as docTR, MMOCR and Hugging Face write them."""

import functools
import itertools
import json
from collections.abc import Iterator
from typing import Any

from crnn.data.formats.rows import Row, image_field, names_a_line, numbered_lines, text_field
from crnn.errors import CrnnError

# A label such as 1.50 keeps its spelling even if it was written as a number.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def json_rows(path: str, text: str) -> Iterator[Row]:
    if _has_a_value_a_line(text):
        for number, line in numbered_lines(text):
            yield from _rows(_decoded(path, line, number), number)
    else:
        for number, row in enumerate(_rows(_decoded(path, text, 1), 0), start=1):
            yield row._replace(place=f"entry {number}")


def _has_a_value_a_line(text: str) -> bool:
    head = [line for _, line in itertools.islice(numbered_lines(text), 2)]
    try:
        return len(head) > 1 and _DECODER.decode(head[0]) is not None
    except (ValueError, RecursionError):
        return False


def _decoded(path: str, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise CrnnError(f"{path}:{line} is not valid JSON: {error.msg}") from error
    except RecursionError as error:
        raise CrnnError(f"{path} is nested too deeply to be a list of labels") from error


def _rows(value: Any, place: int) -> Iterator[Row]:
    match value:
        case [str(name), str(label)] if not names_a_line(label):
            yield Row(place, name, label)
        case list(entries) | {"data_list": list(entries)} | {"data": list(entries)}:
            for entry in entries:
                yield from _rows(entry, place)
        case dict(fields) if any(map(names_a_line, fields)):
            for name, label in fields.items():
                yield Row(place, name, _label(label))
        case dict(fields) if (key := _fields(tuple(fields))[0]) and isinstance(fields[key], str):
            yield Row(place, fields[key], _label(fields))
        case _:
            yield Row(place, "", None)


def _label(value: Any) -> str | None:
    match value:
        case str():
            return value
        case [only] | {"instances": [only]}:
            return _label(only)
        case dict() if key := _fields(tuple(value))[1]:
            return _label(value[key])
    return None


@functools.lru_cache(maxsize=16)
def _fields(keys: tuple[str, ...]) -> tuple[str | None, str | None]:
    return image_field(keys), text_field(keys)
