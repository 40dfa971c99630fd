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
    "page",
    "alto",
]
FORMATS: tuple[str, ...] = get_args(Format)


def format_option(name: str) -> str:
    """How messages spell the option, for both the command and the trainer."""
    return f"--format {name} (in training, dataset.format={name})"
