"""What a run takes from the model that it fine-tunes: shape, text rules, symbols and weights."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from crnn.alphabet import BLANK, Alphabet
from crnn.errors import CrnnError
from crnn.lines import Geometry
from crnn.model.presets import ModelPreset, read_preset
from crnn.spec import ModelSpec, NetworkSpec
from crnn.text import TextRules
from crnn.training.recognizer.settings import ModelSettings, RecognizerSettings
from crnn.training.settings import chosen, convert, flattened
from crnn.training.task import Initial
from crnn.weights import Weights, check_weights

ROW_PER_CLASS = ("head.weight", "head.bias", "shortcut.weight")
STAND_IN_LEAD = 2.0
"""How much higher a stand-in scores at first than the new symbol that starts from it."""


class Blueprint(NamedTuple):
    """A model's spec as far as it is known before the data is read."""

    initial: Initial | None
    model: ModelPreset
    """Its stretch is the least that may be chosen."""
    rules: TextRules


def possible_blueprints(settings: RecognizerSettings, offers: Sequence[Initial]) -> list[Blueprint]:
    """One for each offer that fits the settings, all with the same rules; or one from scratch."""
    is_automatic, plans = settings.init == "auto", []
    for offer in offers:
        spec = offer.model.spec
        model = _filled_model(settings.model, spec, keeps_stretch=not is_automatic)
        conflict = _conflict(model, spec, also_width=is_automatic)
        if conflict is None:
            check_weights(spec, offer.model.weights, offer.file)
            plans.append(Blueprint(offer, model, _filled(settings.text, spec.text, "text")))
        elif not is_automatic:
            raise CrnnError(
                f"init={offer.name} brings its own network and image size, and the settings ask "
                f"for others; leave out `model.{conflict}` or `model`, "
                "or train from scratch with init=none"
            )
    if plans:
        return [plan for plan in plans if plan.rules == plans[0].rules]
    rules = _filled(settings.text, TextRules(), "text")
    return [Blueprint(None, _filled_model(settings.model, None), rules)]


def resumed_blueprint(settings: RecognizerSettings, spec: ModelSpec) -> Blueprint:
    model = settings.model
    room, dropout = float(model.frames_per_symbol), float(model.dropout)
    return Blueprint(None, ModelPreset(spec.geometry, room, spec.network, dropout), spec.text)


def _filled_model(
    model: ModelSettings, initial: ModelSpec | None, keeps_stretch: bool = False
) -> ModelPreset:
    preset = read_preset("model", model.preset, ModelPreset)
    image, network = (
        (initial.geometry, initial.network) if initial else (preset.image, preset.network)
    )
    if not keeps_stretch:
        image = replace(image, stretch=preset.image.stretch)
    geometry: Geometry = _filled(model.image, image, "model.image")
    layers: NetworkSpec = _filled(model.network, network, "model.network")
    room = chosen(model.frames_per_symbol, preset.frames_per_symbol)
    return ModelPreset(geometry, room, layers, chosen(model.dropout, preset.dropout))


def _filled(given: object, base: Any, key: str) -> Any:
    """A record like `base`, with its values wherever `given` has `auto`."""
    values, known = msgspec.to_builtins(given), msgspec.to_builtins(base)
    for name, value in values.items():
        if value == "auto":
            values[name] = known.get(name)
        elif isinstance(value, dict) and isinstance(items := known.get(name), list | tuple):
            changes = {str(index): change for index, change in value.items()}
            values[name] = [item | changes.pop(str(at), {}) for at, item in enumerate(items)]
            if changes:
                raise CrnnError(f"{key}.{name} has no item {next(iter(changes))}")
    return convert(values, type(base), key)


def _conflict(model: ModelPreset, initial: ModelSpec, also_width: bool) -> str | None:
    """The first key that the weights cannot follow. They can follow any horizontal scale."""
    free = {"image.stretch", "image.strokes", *(() if also_width else ["image.width"])}
    ours, theirs = (
        flattened(msgspec.to_builtins({"image": image, "network": network}))
        for image, network in ((model.image, model.network), (initial.geometry, initial.network))
    )
    return next((key for key in ours if key not in free and ours[key] != theirs.get(key)), None)


def is_same_script(symbols: Counter[str], known: Alphabet) -> bool:
    """Whether most of the letters are of a script that the alphabet has. Figures are of any."""
    scripts = {_script(symbol) for symbol in known.symbols if symbol.isalpha()}
    letters = {symbol: count for symbol, count in symbols.items() if symbol.isalpha()}
    familiar = sum(count for letter, count in letters.items() if _script(letter) in scripts)
    return 2 * familiar >= sum(letters.values())


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def carry_over(source: Weights, known: Alphabet, wanted: Alphabet) -> Weights:
    """The source's weights, with its output rows rearranged by symbol.

    A new symbol gets the average row. That never scores highest, so the model reads as it did.
    """
    shared = "".join(symbol for symbol in wanted.symbols if symbol in known.labels)
    old, new = [BLANK, *known.encode(shared)], [BLANK, *wanted.encode(shared)]
    weights = dict(source)
    for name in source.keys() & ROW_PER_CLASS:
        average = source[name][BLANK + 1 :].mean(axis=0, keepdims=True)
        weights[name] = np.repeat(average, wanted.classes, axis=0)
        weights[name][new] = source[name][old]
    return weights


def with_new_rows_apart(
    carried: Weights, fresh: Weights, new_labels: list[int], stand_ins: dict[int, int]
) -> Weights:
    """For training, a new symbol gets the row of its stand-in, or else random weights of its own.

    From the average row, a few examples do not lift it above what the model reads there now.
    """
    heirs, sources = list(stand_ins), list(stand_ins.values())
    weights = dict(carried)
    for name in carried.keys() & ROW_PER_CLASS:
        weights[name] = carried[name].copy()
        weights[name][new_labels] += fresh[name][new_labels]
        weights[name][heirs] = carried[name][sources] - STAND_IN_LEAD * (name == "head.bias")
    return weights


def with_kernels_of(source: Weights, fresh: Weights) -> Weights:
    """For another script, where only the convolutions' kernels are of use.

    They are shrunk to the size of new ones. Training has made them several times as large, so a
    step would turn them less, and the run would learn more slowly than from scratch.
    """
    size = np.linalg.norm
    return fresh | {
        name: kernel * (size(fresh[name]) / size(kernel))
        for name, kernel in source.items()
        if name.endswith(".conv.weight") and kernel.any()
    }
