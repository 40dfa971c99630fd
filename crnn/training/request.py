"""What a command line or a call asks for, before it is checked against its task's settings."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from crnn.data.sample import Sample
from crnn.errors import CrnnError
from crnn.training.settings import Flat, flattened, is_under


class Request(NamedTuple):
    values: Flat
    """The composed configs, defaults included."""
    given: Sequence[str] = ()
    """The keys and groups that were named. A resumed run takes all others from its folder."""
    train: Sequence[Sample] | None = None
    val: Sequence[Sample] | None = None
    callbacks: Sequence[Any] = ()
    loggers: Sequence[Any] = ()
    in_sweep: bool = False

    def names(self, key: str) -> bool:
        """Whether the key was given: itself, by its group, or in a part of it."""
        return is_under(key, self.given) or any(name.startswith(f"{key}.") for name in self.given)

    def over(self, stored: Flat) -> Flat:
        """A run's stored settings, changed in what was given."""
        kept = {key: value for key, value in stored.items() if not self.names(key)}
        return kept | {key: value for key, value in self.values.items() if self.names(key)}


def values_of(composed: DictConfig, choices: Mapping[str, Any]) -> Flat:
    """`choices` are the options that Hydra took from each group."""
    try:
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise CrnnError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    return flattened(values) | {"experiment": choices.get("experiment")}
