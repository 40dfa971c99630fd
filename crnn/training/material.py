"""Reads and checks a run's data, and settles the model's spec from it. Needs no torch."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from crnn.alphabet import Alphabet
from crnn.data.checks import check_labels
from crnn.data.dataset import read_dataset
from crnn.data.examples import choose_stretch, some_of
from crnn.data.sample import BAD_IMAGE, Sample, Skipped
from crnn.data.skipped import require_most_usable
from crnn.data.split import split
from crnn.data.synth.dataset import SyntheticDataset
from crnn.errors import CrnnError, ImageError
from crnn.lines import Line, prepare
from crnn.parallel import map_in_threads
from crnn.spec import ModelSpec
from crnn.text import TextRules, direction_of
from crnn.training.cache import Cache
from crnn.training.config import Config

PRELOADED = 20_000
"""Sets up to this size are decoded before training, so every fault in them is named first."""
PROBED = 200
"""Samples of a larger set that are tried before training."""


class Reference(NamedTuple):
    """A validation line. Its text may hold symbols that the model lacks: they count as errors."""

    id: str
    text: str
    line: Line


@dataclass(frozen=True)
class Material:
    spec: ModelSpec
    real: Cache | None
    synthetic: Cache | None
    synthetic_per_epoch: int
    validation: list[Reference]
    skipped: list[Skipped]
    notes: list[str]

    @property
    def epoch_size(self) -> int:
        return len(self.real or ()) + self.synthetic_per_epoch


def gather_material(
    config: Config, threads: int, initial: ModelSpec | None, resumed: ModelSpec | None
) -> Material:
    """`initial` is the model to fine-tune. A `resumed` run keeps its spec as it is."""
    data = config.dataset
    rules = resumed.text if resumed else config.text
    fixed = _fixed_alphabet(config) if resumed is None else resumed.alphabet
    files = _Files(config, rules)
    train, symbols = files.read(data.train, fixed) if data.synthetic_share < 1 else ([], Counter())
    synthetic = _synthetic(config, fixed, symbols, config.seed) if data.synthetic_share else None

    validation: Sequence[Sample]
    if data.val:
        validation, _ = files.read(data.val, None)
    elif train:
        # Not the run's seed: runs that differ only in it are scored on the same lines.
        train, validation = split(train, data.val_share, seed=0)
    else:
        validation = _synthetic(config, fixed, symbols, seed=-1)[: data.synthetic_val]
    if len(validation) > data.val_limit:
        files.notes.append(
            f"validating on {data.val_limit:,} of {len(validation):,} samples (dataset.val_limit)"
        )
        validation = some_of(validation, data.val_limit)

    if synthetic and not train:
        symbols.update(synthetic.symbols)
    rendered = [rules.apply(symbol) or symbol for symbol in synthetic.symbols] if synthetic else []
    alphabet = fixed or Alphabet.from_texts([*symbols, *rendered])
    spec = resumed or _new_spec(config, alphabet, symbols, train or synthetic or [], initial)

    real = Cache(train, spec, data.cache_mb) if train else None
    if real:
        files.skipped += _try_images(real, threads)
    references, unreadable = _references(validation, spec, threads)
    share = data.synthetic_share
    return Material(
        spec,
        real,
        Cache(synthetic, spec, megabytes=0) if synthetic else None,
        round(len(train) * share / (1 - share)) if train else data.synthetic_epoch,
        references,
        files.skipped + unreadable,
        files.notes,
    )


class _Files:
    """Reads datasets, and remembers what the user should be told about them."""

    def __init__(self, config: Config, rules: TextRules) -> None:
        self.data, self.rules = config.dataset, rules
        self.skipped: list[Skipped] = []
        self.notes: list[str] = []

    def read(
        self, paths: str | list[str] | None, alphabet: Alphabet | None
    ) -> tuple[Sequence[Sample], Counter[str]]:
        if not paths:
            raise CrnnError(
                "nothing to train on: give dataset.train=PATH, or try +experiment=quickstart"
            )
        corrections = self.data.corrections if paths is self.data.train else None
        dataset = read_dataset(paths, self.data.format, self.data.encoding, corrections)
        labels = check_labels(dataset, self.rules, alphabet)
        skipped = dataset.skipped + labels.skipped
        require_most_usable(len(labels.usable), skipped, str(paths))
        self.skipped += skipped
        self.notes += dataset.notes
        return labels.usable, labels.symbols


def _fixed_alphabet(config: Config) -> Alphabet | None:
    name, path = config.alphabet.name, config.alphabet.path
    if path:
        return Alphabet.from_file(path, config.dataset.encoding)
    if name == "file":
        raise CrnnError("alphabet=file needs alphabet.path=FILE")
    return None if name == "auto" else Alphabet.named(name)


def _synthetic(
    config: Config, fixed: Alphabet | None, seen: Counter[str], seed: int
) -> SyntheticDataset:
    options = config.dataset.synth
    has_text = options.corpus or options.words or options.pattern
    symbols = fixed.symbols if fixed else "" if has_text else "".join(seen)
    if config.text.fold_case:
        symbols += "".join(s.upper() for s in symbols if s.upper().lower() == s)
    return SyntheticDataset(options, symbols or None, seed)


def _new_spec(
    config: Config,
    alphabet: Alphabet,
    symbols: Counter[str],
    samples: Sequence[Sample],
    initial: ModelSpec | None,
) -> ModelSpec:
    network = initial.network if initial else config.model.network
    geometry = initial.geometry if initial else config.model.image
    room = config.model.frames_per_symbol
    stretch = choose_stretch(samples, geometry, network.frames, room, config.text)
    return ModelSpec(
        alphabet=alphabet,
        text=config.text,
        direction=direction_of(symbols) if config.direction == "auto" else config.direction,
        geometry=replace(geometry, stretch=stretch),
        network=network,
    )


def _try_images(cache: Cache, threads: int) -> list[Skipped]:
    indices: Sequence[int] = range(len(cache))
    if len(cache) > PRELOADED:
        indices = sorted(random.Random(0).sample(indices, PROBED))
    skipped = cache.load(indices, threads)
    require_most_usable(len(indices) - len(skipped), skipped, "the training set that were tried")
    return skipped


def _references(
    samples: Sequence[Sample], spec: ModelSpec, threads: int
) -> tuple[list[Reference], list[Skipped]]:
    def load(sample: Sample) -> Reference | Skipped:
        try:
            line = prepare(sample.image.open(), spec.geometry)
        except ImageError as error:
            return Skipped(sample.id, BAD_IMAGE, str(error))
        return Reference(sample.id, spec.text.apply(sample.text), line)

    results = list(map_in_threads(load, samples, threads))
    references = [result for result in results if isinstance(result, Reference)]
    skipped = [result for result in results if isinstance(result, Skipped)]
    require_most_usable(len(references), skipped, "the validation set")
    return references, skipped
