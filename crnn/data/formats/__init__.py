"""The ways in which people store labels. Readers give absolute paths as ids."""

from typing import Literal, get_args

Format = Literal[
    "auto",
    "pairs",
    "tsv",
    "csv",
    "list",
    "json",
    "jsonl",
    "icdar",
    "iam",
    "pylaia",
    "mjsynth",
    "names",
    "lmdb",
    "parquet",
    "page",
    "alto",
]
FORMATS: tuple[str, ...] = get_args(Format)
