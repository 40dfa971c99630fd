"""Training a recognizer. torch is imported late, so that the data is read meanwhile."""

import math
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from crnn.alphabet import Alphabet
from crnn.data.examples import fit_stretch, some_lines, whole_line
from crnn.data.overlap import count_among, fingerprints
from crnn.data.synth.dataset import SyntheticDataset
from crnn.decoding.options import make_decoder
from crnn.engines.batching import BATCH_SIZE
from crnn.engines.factory import LoadedEngine, make_engine
from crnn.engines.onnx_runtime import onnx_engine
from crnn.errors import CrnnError
from crnn.machine import thread_count
from crnn.reading.sample_lines import sample_line
from crnn.spec import ModelSpec
from crnn.text import TextRules, direction_of
from crnn.training.data.batches import BatchSize, LinePools
from crnn.training.data.cache import Cache, Pair
from crnn.training.data.prepare import read_lines, try_images
from crnn.training.recognizer import recipe, validation
from crnn.training.recognizer.initial import (
    Blueprint,
    carry_over,
    possible_blueprints,
    resumed_blueprint,
    with_kernels_of,
    with_new_rows_apart,
)
from crnn.training.recognizer.settings import AlphabetSettings, RecognizerSettings
from crnn.training.recognizer.trial import OTHER_SCRIPT, TRIED_LINES, try_model
from crnn.training.recognizer.validation import LineResult, Reference
from crnn.training.settings import chosen, convert
from crnn.training.task import Assessment, DataFacts, Export, Learner, Machine, Model, Origin, Task
from crnn.weights import INT8_FILE, ONNX_FILE, Weights, weight_shapes

TELLING_SYMBOLS = 1000
"""With fewer, one symbol moves the CER by more than a tenth of a point."""
INT8_ALLOWANCE = 0.0005
"""The CER that reading in int8 may cost."""


class RecognizerTask(Task):
    SETTINGS = RecognizerSettings
    SPEC = ModelSpec
    ERROR = "cer"
    ERROR_LABEL = "CER"
    SAMPLES = "lines"
    USAGE = "crnn predict IMAGES --model {run}"

    settings: RecognizerSettings
    spec: ModelSpec

    def __init__(self, settings: RecognizerSettings, origin: Origin) -> None:
        threads, resumed = thread_count(), origin.resumed
        if resumed:
            plans, fixed = [resumed_blueprint(settings, resumed)], resumed.alphabet
        else:
            plans = possible_blueprints(settings, origin.offers)
            fixed = _fixed_alphabet(settings.alphabet, settings.dataset.encoding, plans[0].rules)
        rules = plans[0].rules
        real = read_lines(settings.dataset, origin, rules, fixed)
        data = recipe.choose_rendering(settings.dataset, rules, fixed, real.symbols)

        def render(seed: int) -> SyntheticDataset:
            return SyntheticDataset(data.synth, data.synthetic_symbols, seed)

        share = data.synthetic_share
        rendered = render(settings.seed) if share else None
        shown = rendered.symbols if rendered else ""
        seen = real.symbols or Counter("".join(map(rules.apply, shown)))
        samples, line_of = (real.train, sample_line) if real.train else (rendered or [], whole_line)
        plan, trial = recipe.choose_start(
            plans, seen, lambda model: try_model(model, samples, rules, line_of, threads)
        )
        notes = list(real.notes)
        if trial is OTHER_SCRIPT and settings.init == "auto":
            notes.append("no bundled model knows this script, so the run starts from scratch")
            (plan,) = possible_blueprints(settings, ())
        if plan is not plans[0] and plan.initial and plans[0].initial:
            notes.append(
                f"{plan.initial.name} reads these lines better than {plans[0].initial.name}"
            )
        plan = recipe.choose_scale(settings.model, plan, trial)
        self._stand_ins = trial.stand_ins if recipe.is_familiar(trial) else {}
        self._changes_script = trial is OTHER_SCRIPT
        self.spec = resumed or fit_stretch(
            _new_spec(settings, plan, fixed, seen, shown),
            samples,
            plan.model.frames_per_symbol,
            line_of,
        )
        self._decoder = make_decoder(self.spec, settings.decoder, threads=1)
        self._real = (
            Cache(real.train, self.spec, data.cache_mb, sample_line) if real.train else None
        )
        self._rendered = Cache(rendered, self.spec, megabytes=0) if rendered else None
        self._rendered_an_epoch = (
            round(len(real.train) * share / (1 - share)) if real.train else data.synthetic_epoch
        )
        unusable = try_images(self._real, threads) if self._real else []
        held_out = real.val or render(-1)[: min(data.synthetic_val, data.val_limit)]
        self._line_of = sample_line if real.val else whole_line
        loaded = validation.load_references(held_out, self.spec, self._line_of, threads)
        self._references, unreadable = loaded
        self._known = plan.initial.model.spec.alphabet if plan.initial else None
        self.initial = plan.initial and _as_candidate(plan.initial.model, self.spec)

        former = real.size_in_format_1
        self.data = DataFacts(
            epoch_size=len(real.train) + self._rendered_an_epoch,
            validation_size=len(self._references),
            is_cached=bool(self._real and self._real.is_complete and not rendered),
            notes=[*notes, *self._description(len(real.train))],
            skipped=real.skipped + unusable + unreadable,
            fingerprints=lambda: np.union1d(fingerprints(real.train), real.trained),
            doubt=_doubt(self._references, count_among(real.val, real.trained)),
            is_telling=_symbols_of(self._references) >= TELLING_SYMBOLS,
            former_epoch_size=former and former + round(former * share / (1 - share)),
        )
        settings = _as_built(replace(settings, dataset=data), plan, self.spec, bool(resumed))
        optimizer = recipe.choose_optimizer(settings.optimizer, self.data.epoch_size, trial)
        is_short = recipe.is_familiar(trial) or (resumed and optimizer.is_anchored)
        width = _mean_width(self._real) if self._real and is_short else None
        self.settings = recipe.choose_budget(
            replace(settings, optimizer=optimizer), self.data, width
        )
        self.export_seconds = _export_seconds(self.spec, self._references, threads)

    def _description(self, real_lines: int) -> list[str]:
        spec, known = self.spec, self._known
        sources = [f"{real_lines:,} samples"] * bool(real_lines)
        sources += ["synthetic lines"] * bool(self._rendered)
        symbols = f"{len(spec.alphabet.symbols):,} symbols"
        if known:
            new, lost = known.unknown(spec.alphabet.symbols), spec.alphabet.unknown(known.symbols)
            symbols += f" ({len(new):,} new; {len(lost):,} of the initial model's are dropped)"
        return [
            f"data: {' and '.join(sources)}; {len(self._references):,} for validation",
            f"model: {symbols}, {spec.direction}, height {spec.geometry.height}, "
            f"stretch {spec.geometry.stretch:g}",
        ]

    def set_up(self, machine: Machine) -> Learner:
        from crnn.model.network import Network
        from crnn.training.recognizer.learner import LineCost, with_working_loss

        width = statistics.fmean(reference.line.width for reference in self._references)
        settings = recipe.choose_batch(self.settings, machine, self.data.epoch_size, width)
        settings = with_working_loss(settings, machine)
        network = Network(self.spec, float(settings.model.dropout))
        network.load_weights(self._starting_weights(network.weights()))
        lines = int(settings.batch_lines or sys.maxsize)
        size = BatchSize(int(settings.batch_columns), machine.shards, lines)
        sources = self._real, self._rendered, self._rendered_an_epoch
        pools = LinePools(*sources, size, settings.seed, machine.rank, machine.ranks)
        hidden = [*network.convs[1:].parameters(), *network.recurrent.parameters()]
        return Learner(settings, network, hidden, pools, LineCost(settings, machine.device))

    def _starting_weights(self, fresh: Weights) -> Weights:
        if not (self.initial and self._known):
            return fresh
        alphabet, carried = self.spec.alphabet, self.initial.weights
        if self._changes_script:
            return with_kernels_of(carried, fresh)
        new = alphabet.encode(self._known.unknown(alphabet.symbols))
        stand_ins = {
            alphabet.labels[symbol]: alphabet.labels[old]
            for symbol, old in self._stand_ins.items()
            if not alphabet.unknown(symbol + old)
        }
        return with_new_rows_apart(carried, fresh, new, stand_ins)

    def validate(self, model: Model, part: slice, device: str, threads: int) -> list[LineResult]:
        return self._read(make_engine(*model, device), part, threads)

    def _read(self, loaded: LoadedEngine, part: slice, threads: int) -> list[LineResult]:
        references = self._references[part]
        if loaded.spec.geometry != self.spec.geometry:  # The initial model, at its own scale.
            references = validation.rescaled(references, loaded.spec, self._line_of, threads)
        return validation.read_references(references, loaded, self._decoder, threads)

    def assess(self, model: Model, results: list[LineResult]) -> Assessment:
        return validation.assess(model, self._references, results)

    def export(self, best: Assessment, initial_error: float | None, threads: int) -> Export:
        from crnn.engines.export import checked_graph
        from crnn.engines.int8 import CALIBRATION_LINES, quantize
        from crnn.engines.torch import torch_engine

        spec, weights = best.model
        graph = checked_graph(spec, weights, torch_engine(spec, weights), Path(ONNX_FILE))
        source = self._real or self._rendered
        lines = (
            some_lines(source.samples, CALIBRATION_LINES, spec, source.line_of) if source else []
        )
        int8 = quantize(spec, best.model.weights, lines)
        loaded = LoadedEngine(spec, onnx_engine(spec, int8, Path(INT8_FILE)), BATCH_SIZE)
        in_int8 = self.assess(best.model, self._read(loaded, slice(None), threads))
        files = {ONNX_FILE: graph.SerializeToString(), INT8_FILE: int8.SerializeToString()}
        exact, rounded = best.metrics["cer"], in_int8.metrics["cer"]
        summary = {"float32_cer": exact, "int8_cer": rounded}
        highest = min(exact + INT8_ALLOWANCE, math.inf if initial_error is None else initial_error)
        if rounded <= highest + 1e-12:
            return Export(files, in_int8, INT8_FILE, summary)
        return Export(files, best, summary=summary)

    def describe(self, metrics: dict[str, float]) -> str:
        return "CER {cer:.2%}, WER {wer:.2%}, lines right {line_accuracy:.1%}".format(**metrics)


def _fixed_alphabet(asked: AlphabetSettings, encoding: str, rules: TextRules) -> Alphabet | None:
    if asked.symbols:
        symbols = (rules.apply(symbol) or " " for symbol in asked.symbols)
        return Alphabet("".join(dict.fromkeys("".join(symbols))))
    if asked.path and asked.name not in ("auto", "file"):
        raise CrnnError(f"give either alphabet={asked.name} or alphabet.path")
    if asked.name == "file" and not asked.path:
        raise CrnnError("alphabet=file needs alphabet.path=FILE")
    source = asked.path or asked.name
    return None if source == "auto" else Alphabet.named_or_file(source, encoding, rules)


def _new_spec(
    settings: RecognizerSettings,
    plan: Blueprint,
    fixed: Alphabet | None,
    seen: Counter[str],
    shown: str,
) -> ModelSpec:
    return ModelSpec(
        alphabet=fixed or recipe.choose_alphabet(plan, seen, shown),
        text=plan.rules,
        direction=chosen(settings.direction, direction_of(seen)),
        geometry=plan.model.image,
        network=plan.model.network,
    )


def _mean_width(lines: Cache) -> float | None:
    pairs = (lines[at] for at in range(0, len(lines), math.ceil(len(lines) / TRIED_LINES)))
    widths = [pair.width for pair in pairs if isinstance(pair, Pair)]
    return statistics.fmean(widths) if widths else None


def _as_candidate(initial: Model, spec: ModelSpec) -> Model:
    """It reads as the initial model does, and has the run's symbols."""
    own = replace(spec, geometry=initial.spec.geometry, calibration=initial.spec.calibration)
    return Model(own, carry_over(initial.weights, initial.spec.alphabet, spec.alphabet))


def _as_built(
    settings: RecognizerSettings, plan: Blueprint, spec: ModelSpec, is_resumed: bool
) -> RecognizerSettings:
    """The settings that describe this spec, with no `auto` among them."""
    model = replace(plan.model, image=spec.geometry)
    values = msgspec.to_builtins(settings)
    values["model"] |= msgspec.to_builtins(model)
    values["alphabet"]["symbols"] = spec.alphabet.symbols
    values |= {"text": msgspec.to_builtins(spec.text), "direction": spec.direction}
    if not is_resumed:
        values["init"] = plan.initial.name if plan.initial else "none"
    return convert(values, RecognizerSettings)


def _symbols_of(references: Sequence[Reference]) -> int:
    return sum(len(reference.text) for reference in references)


def _doubt(references: Sequence[Reference], trained: int) -> str:
    if trained:
        return (
            f"the weights were trained on {trained:,} of the {len(references):,} validation lines "
            "earlier, so the CER is too low; give other lines as dataset.val"
        )
    if (symbols := _symbols_of(references)) < TELLING_SYMBOLS:
        return (
            f"the validation set is too small to tell how good the model is: {symbols:,} symbols, "
            f"where {TELLING_SYMBOLS:,} would begin to"
        )
    return ""


def _export_seconds(spec: ModelSpec, references: Sequence[Reference], threads: int) -> float:
    """Roughly, for quantising and then reading the validation lines on a CPU."""
    millions = sum(map(math.prod, weight_shapes(spec).values())) / 1e6
    columns = sum(reference.line.width for reference in references)
    return 1 + millions * (0.5 + 4e-6 * columns / threads)
