"""Lets command-line settings be typed as they would be for any other program."""

import os
import re

from hydra.core.override_parser.types import Quote, QuotedString

_SETTING = re.compile(r"(\+{0,2})([\w.]+)=(.*)", re.DOTALL)
_TEXT_KEYS = re.compile(
    r"out|init|alphabet\.path|decoder\.(lm|lexicon|pattern|allow)"
    r"|dataset\.(train|val|corrections|synth\.(fonts|corpus|words|pattern))"
)
_OPEN_GROUPS = ("trainer.", "decoder.", "dataset.synth.")
"""Their configs list only a few of the keys that they take. The schema still refuses typos."""


def for_hydra(arguments: list[str]) -> list[str]:
    """Hydra's grammar refuses many ordinary paths, and takes others for numbers or sweeps."""
    sweeping = not {"-m", "--multirun"}.isdisjoint(arguments)
    rewritten = []
    for argument in arguments:
        if setting := _SETTING.fullmatch(argument):
            prefix, key, value = setting.groups()
            if key.startswith(_OPEN_GROUPS):
                prefix = "++"
            elif key == "experiment":
                prefix = "+"
            if _TEXT_KEYS.fullmatch(key):
                value = _as_text(key, value, sweeping)
            argument = f"{prefix}{key}={value}"
        rewritten.append(argument)
    return rewritten


def _as_text(key: str, value: str, sweeping: bool) -> str:
    if os.path.exists(value):
        return _quoted(value)
    if value == "null" or value.startswith(("'", '"', "['", '["')):
        return value
    if key.endswith(("pattern", "allow")):
        return _quoted(value)
    if value.startswith("[") and value.endswith("]"):
        items = filter(None, map(str.strip, value[1:-1].split(",")))
        return f"[{','.join(map(_quoted, items))}]"
    return ",".join(map(_quoted, value.split(",") if sweeping else [value]))


def _quoted(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()
