"""Training a line finder on PAGE XML or ALTO. torch is imported late, while the pages are read."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from PIL import Image

from crnn.data.formats.locate import ImageFinder
from crnn.data.formats.pages import read_page
from crnn.data.formats.rows import NotLabelsError
from crnn.data.overlap import fingerprints, twins
from crnn.data.sample import BAD_IMAGE, BAD_LABEL, NO_IMAGE, NO_LABEL, ImageFile, Sample, Skipped
from crnn.data.skipped import require_most_usable
from crnn.data.split import split
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.views import without
from crnn.engines.finder import make_finder
from crnn.engines.finder_graph import CALIBRATION_PAGES, finder_graph, quantize_finder
from crnn.errors import CrnnError, ImageError
from crnn.files import walk_files
from crnn.files.kinds import is_prediction
from crnn.machine import thread_count
from crnn.outputs.drawing import drawn
from crnn.pages.finder import Finder
from crnn.pages.layout import Layout, TextLine
from crnn.pages.matching import match_lines
from crnn.pages.unet import FinderSpec, checked_finder
from crnn.parallel import map_in_threads
from crnn.training.finder.crops import trace_of
from crnn.training.finder.pools import CROPS_A_PAGE, CropPools, PageCache, pool_size
from crnn.training.finder.settings import FinderSettings
from crnn.training.settings import Paths, chosen
from crnn.training.task import Assessment, DataFacts, Export, Learner, Machine, Model, Origin, Task
from crnn.weights import INT8_FILE, ONNX_FILE

SHARD_CROPS, GPU_CROPS = 8, 32
USUAL_CROPS = {"fine-tuning": 12_000, "from scratch": 200_000}
"""The length of a run that has no budget."""
FINE_TUNING_PACE = 0.15
TELLING_LINES = 100
INT8_ALLOWANCE = 0.003
"""The line error that finding in int8 may cost."""


class PageResult(NamedTuple):
    layout: Layout
    matched: int


class FinderTask(Task):
    SETTINGS = FinderSettings
    SPEC = FinderSpec
    ERROR = "line_error"
    ERROR_LABEL = "line error"
    SAMPLES = "crops"
    USAGE = "crnn predict PAGES --finder {run}"

    settings: FinderSettings
    spec: FinderSpec

    def __init__(self, settings: FinderSettings, origin: Origin) -> None:
        data = settings.dataset
        if not data.train:
            raise CrnnError("nothing to train on: give dataset.train=PAGES, with PAGE XML or ALTO")
        self._lines: dict[str, list[TextLine]] = {}
        self._skipped: list[Skipped] = []
        train, val, notes = self._read(data.train), self._read(data.val) if data.val else [], []
        if val and (shared := twins(train, val)):
            notes.append(f"leaving out {len(shared):,} training pages that are validation pages")
            train, val = (without(train, shared), val) if len(shared) < len(train) else (train, [])
        if not val:
            train, val = split(train, data.val_share, 0, origin.trained)
        self._val = val[:: math.ceil(len(val) / data.val_limit)]
        traced = [(page.image, [*filter(None, map(trace_of, self._true(page)))]) for page in train]
        self._pages = PageCache(traced, data.cache_mb * 2**20)
        self._rendered = SyntheticDataset(data.synth, None, settings.seed)

        offers = [each for each in origin.offers if settings.model in ("auto", each.model.spec)]
        if origin.offers and not offers and settings.init != "auto":
            raise CrnnError(f"init={settings.init} brings its own network; leave out `model`")
        if offer := next(iter(offers), None):
            spec, weights = offer.model
            self.initial = Model(*checked_finder(spec.to_metadata(), weights, offer.file))
        self.spec = origin.resumed or (
            offer.model.spec if offer else chosen(settings.model, FinderSpec())
        )

        true_lines = sum(len(self._true(page)) for page in self._val)
        self.data = DataFacts(
            epoch_size=round(len(train) * CROPS_A_PAGE / (1 - data.synthetic_share)),
            validation_size=len(self._val),
            is_cached=False,
            notes=[*notes, f"data: {len(train):,} pages; {len(self._val):,} for validation"],
            skipped=self._skipped,
            fingerprints=lambda: fingerprints(train),
            doubt=f"{true_lines} validation lines are too few to tell"
            * (true_lines < TELLING_LINES),
            validation_cost=12,
        )
        crops = USUAL_CROPS["fine-tuning" if offer else "from scratch"]
        self.settings = replace(
            settings,
            model=self.spec,
            init=settings.init if origin.resumed else offer.name if offer else "none",
            optimizer=settings.optimizer.resolved(FINE_TUNING_PACE if offer else 1),
        ).with_budget(math.ceil(crops / self.data.epoch_size))

    def _read(self, paths: Paths) -> Sequence[Sample]:
        """One sample a page. Its lines need no text."""
        finder, pages, skipped = ImageFinder(), [], []
        for path in _xml_files([paths] if isinstance(paths, str) else paths or []):
            try:
                page = read_page(path, finder)
            except NotLabelsError:
                continue
            except CrnnError as error:
                skipped.append(Skipped(path, BAD_LABEL, str(error)))
                continue
            lines = [line for line in page.layout.lines if len(line.outline) > 2]
            if not page.frame:
                skipped.append(Skipped(path, NO_IMAGE, f"it needs {page.image_path}"))
            elif not lines:
                skipped.append(Skipped(path, NO_LABEL, "it outlines no lines"))
            else:
                self._lines[path] = lines
                pages.append(Sample(path, f"{len(lines)} lines", ImageFile(page.image_path), path))
        faults = list(map_in_threads(_fault_of, pages, thread_count(), chunk=1))
        skipped += filter(None, faults)
        pages = [page for page, fault in zip(pages, faults, strict=True) if not fault]
        if not pages and not skipped:
            raise CrnnError(f"{paths} holds no PAGE XML or ALTO, which marks the lines to learn")
        require_most_usable(len(pages), skipped, str(paths))
        self._skipped += skipped
        return pages

    def _true(self, page: Sample) -> list[TextLine]:
        return self._lines[page.id]

    def set_up(self, machine: Machine) -> Learner:
        from crnn.model.checkpoint import as_tensors
        from crnn.model.finder import FinderNetwork
        from crnn.training.finder.loss import CropCost

        usual = SHARD_CROPS * machine.shards if machine.device.type == "cpu" else GPU_CROPS
        size, settings = chosen(self.settings.batch_crops, usual), self.settings
        network = FinderNetwork(self.spec)
        if self.initial:
            network.load_state_dict(as_tensors(self.initial.weights))
        per_epoch = math.ceil(self.data.epoch_size / machine.ranks / pool_size(size))
        sources = self._pages, self._rendered, settings.dataset.synthetic_share
        pools = CropPools(*sources, size, settings.seed, machine.rank, per_epoch)
        hidden, cost = list(network.convs[1:].parameters()), CropCost(machine.device)
        return Learner(replace(settings, batch_crops=size), network, hidden, pools, cost)

    def validate(self, model: Model, part: slice, device: str, threads: int) -> list[PageResult]:
        return self._found(make_finder(finder_graph(*model), Path(ONNX_FILE)), part, threads)

    def _found(self, finder: Finder, part: slice, threads: int) -> list[PageResult]:
        def find(page: Sample) -> PageResult:
            layout = finder(page.image.open())
            boxes = ([line.box for line in lines] for lines in (self._true(page), layout.lines))
            return PageResult(layout, len(match_lines(*boxes)))

        return list(map_in_threads(find, self._val[part], threads, chunk=1))

    def assess(self, model: Model, results: list[PageResult]) -> Assessment:
        counts = [
            (len(self._true(page)), len(layout.lines), matched)
            for page, (layout, matched) in zip(self._val, results, strict=True)
        ]
        true, found, matched = map(sum, zip(*counts, strict=True))
        metrics = {
            "line_error": 1 - 2 * matched / (true + found),
            "lines_found": matched / true,
            "boxes_per_line": found / true,
        }
        rows = [(page.id, *map(str, row)) for page, row in zip(self._val, counts, strict=True)]

        def pictures() -> dict[str, Image.Image]:
            worst = max(range(len(counts)), key=lambda at: counts[at][0] - counts[at][2])
            return {"worst": drawn(self._val[worst].image.open(), results[worst].layout)}

        return Assessment(model, metrics, [("id", "lines", "found", "matched"), *rows], pictures)

    def export(self, best: Assessment, initial_error: float | None, threads: int) -> Export:
        files = {ONNX_FILE: finder_graph(*best.model).SerializeToString()}
        pages = self._val[:: math.ceil(len(self._val) / CALIBRATION_PAGES)]
        int8 = quantize_finder(*best.model, (page.image.open() for page in pages))
        found = self._found(make_finder(int8, Path(INT8_FILE)), slice(None), threads)
        in_int8 = self.assess(best.model, found)
        highest = best.metrics[self.ERROR] + INT8_ALLOWANCE
        if in_int8.metrics[self.ERROR] > min(
            highest, 1 if initial_error is None else initial_error
        ):
            return Export(files, best)
        return Export(files | {INT8_FILE: int8.SerializeToString()}, in_int8, INT8_FILE)

    def describe(self, metrics: dict[str, float]) -> str:
        return "line error {line_error:.2%}, lines found {lines_found:.1%}".format(**metrics)


def _xml_files(paths: list[str]) -> Iterator[str]:
    """Our own output is a guess, and is learned only if it is named or has been corrected."""
    for path in paths:
        if not os.path.exists(path):
            raise CrnnError(f"{path} does not exist")
        if not os.path.isdir(path):
            yield path
            continue
        found = (file for file in walk_files(path) if file.lower().endswith(".xml"))
        yield from (file for file in found if not is_prediction(file))


def _fault_of(page: Sample) -> Skipped | None:
    try:
        page.image.open()
    except ImageError as error:
        return Skipped(page.id, BAD_IMAGE, str(error))
    return None
