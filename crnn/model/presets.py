"""The options in `configs/`, for the code that does not go through Hydra. Needs no torch."""

from pathlib import Path

import msgspec

from crnn.errors import CrnnError
from crnn.lines import Geometry
from crnn.records import Record
from crnn.spec import NetworkSpec

_INSTALLED = Path(__file__).parents[1] / "configs"
CONFIG_FOLDER = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "configs"


class ModelPreset(Record, frozen=True):
    image: Geometry
    frames_per_symbol: float
    network: NetworkSpec
    dropout: float


def preset_names(group: str) -> list[str]:
    return sorted(file.stem for file in (CONFIG_FOLDER / group).glob("*.yaml"))


def read_preset[Preset](group: str, name: str, schema: type[Preset]) -> Preset:
    if name not in (names := [name for name in preset_names(group) if name != "auto"]):
        raise CrnnError(f"no {group} is named {name!r}; choose from {', '.join(names)}")
    return msgspec.yaml.decode((CONFIG_FOLDER / group / f"{name}.yaml").read_bytes(), type=schema)
