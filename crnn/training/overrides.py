"""Lets command-line settings be typed as they would be for any other program."""

import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from crnn.errors import CrnnError
from crnn.model.presets import preset_names

_SETTING = re.compile(r"(\+{0,2})([\w.]+)=(.*)", re.DOTALL)
_TEXT_KEYS = re.compile(
    r"out|init|alphabet\.(path|symbols)|decoder\.(lm|lexicon|pattern|allow)"
    r"|dataset\.(train|val|corrections|synthetic_symbols|synth\.(fonts|corpus|words|pattern))"
)
_OPEN_GROUPS = ("trainer.", "decoder.", "dataset.synth", "model.network.", "alphabet.symbols")
"""Their configs list only a few of the keys that they take. The schema still refuses typos."""


def for_hydra(arguments: list[str]) -> list[str]:
    """Hydra's grammar refuses many ordinary paths, and takes others for numbers or sweeps."""
    sweeping = not {"-m", "--multirun"}.isdisjoint(arguments)
    rewritten = []
    for argument in arguments:
        if setting := _SETTING.fullmatch(argument):
            prefix, key, value = setting.groups()
            if key == "alphabet":
                key = _alphabet_key(value)
            if key.startswith(_OPEN_GROUPS):
                prefix = "++"
            elif key == "experiment":
                prefix = "+"
            if _TEXT_KEYS.fullmatch(key):
                value = _as_text(key, value, sweeping)
            argument = f"{prefix}{key}={value}"
            _require_grammar(argument)
        rewritten.append(argument)
    return rewritten


def _alphabet_key(value: str) -> str:
    """`alphabet=` takes an option's name, a file, or the symbols themselves."""
    if os.path.isfile(value) and value not in preset_names("alphabet"):
        return "alphabet.path"
    is_name = re.fullmatch(r"[A-Za-z_][\w,./-]*", value, re.ASCII)
    return "alphabet" if is_name else "alphabet.symbols"


def _require_grammar(argument: str) -> None:
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException as error:
        setting = argument.lstrip("+")
        raise CrnnError(f"cannot read {setting}; if the value is text, put it in quotes") from error


def _as_text(key: str, value: str, sweeping: bool) -> str:
    if os.path.exists(value):
        return _quoted(value)
    if value == "null" or value.startswith(("'", '"', "['", '["')):
        return value
    if key.endswith(("pattern", "allow", "symbols")):
        return _quoted(value)
    if value.startswith("[") and value.endswith("]"):
        items = filter(None, map(str.strip, value[1:-1].split(",")))
        return f"[{','.join(map(_quoted, items))}]"
    return ",".join(map(_quoted, value.split(",") if sweeping else [value]))


def _quoted(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()
