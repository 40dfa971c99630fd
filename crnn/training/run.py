"""One training run, from what was asked for to a finished folder."""

import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from crnn.bundled import bundled_names, find_model
from crnn.data.overlap import trained_lines
from crnn.data.skipped import summarise
from crnn.engines.factory import load_arrays
from crnn.errors import CrnnError, tell
from crnn.machine import thread_count
from crnn.training.loop.cluster import may_be_follower
from crnn.training.loop.progress import Progress, Saved
from crnn.training.request import Request
from crnn.training.resuming import from_format_1, resumed_settings
from crnn.training.run_folder import RunFolder, new_folder
from crnn.training.settings import RunSettings, convert
from crnn.training.task import Initial, Interrupted, Model, Origin, Task
from crnn.training.torchvision_check import torchvision_version

if TYPE_CHECKING:
    from crnn.training.loop.fit import Loop


@dataclass(frozen=True)
class Result:
    path: Path
    summary: dict[str, Any]
    """As in `summary.json`."""
    error: float
    """What the run made least of."""
    report: str
    """A few lines for people."""

    @property
    def cer(self) -> float:
        return float(self.summary["cer"])

    @property
    def initial_cer(self) -> float | None:
        return self.summary.get("initial_cer")


class _Start(NamedTuple):
    kind: type[Task]
    asked: RunSettings
    settings: RunSettings
    origin: Origin
    saved: Saved | None = None


def task_named(name: object) -> type[Task]:
    if name == "recognizer":
        from crnn.training.recognizer.task import RecognizerTask

        return RecognizerTask
    if name == "finder":
        from crnn.training.finder.task import FinderTask

        return FinderTask
    raise CrnnError(f"no task is named {name!r}")


def run(request: Request, began: float | None = None) -> Result | None:
    """Trains. Only the first rank has a result. `began` is the start's `time.monotonic()`."""
    began = time.monotonic() if began is None else began
    out = convert(request.values.get("out"), str | None, "out")  # type: ignore[arg-type]
    resume = convert(request.values.get("resume"), bool, "resume")
    if resume and not out:
        raise CrnnError("resume=true needs out=FOLDER, the run to continue")
    with ExitStack() as stack:

        def hold() -> RunFolder:
            folder = RunFolder(Path(out).expanduser() if out else new_folder())
            stack.enter_context(folder.held(resume, is_new=not out))
            return folder

        # The other ranks only read. Which this is, is certain only once Lightning is there.
        is_held = not may_be_follower()
        folder = hold() if is_held else RunFolder(Path(out or "runs").expanduser())
        start = _start(request, folder, resume)
        # Decoding the images and importing Lightning each take seconds, and can share them.
        with ThreadPoolExecutor(1) as pool:
            preparing = pool.submit(_prepare, start, folder, began)
            torchvision_version()
            from crnn.training.loop.fit import Loop, borrowed_process
            from crnn.training.loop.trainer import place

            task, progress = preparing.result()

        stack.enter_context(borrowed_process())
        placement = place(task.settings.trainer)
        if request.in_sweep and placement.ranks > 1:
            raise CrnnError("--multirun runs its jobs in one process; set trainer.devices=1")
        is_first = placement.rank == 0
        if is_first and not is_held:
            folder = hold()
        loop = Loop(task, progress, placement, folder, request.callbacks, request.loggers)
        if is_first:
            folder.write_skipped(task.data, progress.state.skipped)
            trained = np.union1d(start.origin.trained, task.data.fingerprints())
            here = {"out": str(folder.path), "resume": resume}
            folder.begin(replace(loop.settings, **here), replace(start.asked, **here), trained)
            _announce(task, progress, loop, folder)
        try:
            if not progress.state.finished:
                loop.run()
        except Interrupted:
            # Lightning kills the first rank as soon as another fails, so only the first one does.
            if is_first:
                raise
        return _finish(task, progress, folder, loop.machine.threads) if is_first else None


def _start(request: Request, folder: RunFolder, resume: bool) -> _Start:
    origin = Origin(train=request.train, val=request.val)
    has_checkpoint = resume and folder.checkpoint.is_file()
    # A run that never saved starts anew from a whole command, which may mend what was wrong.
    is_whole = request.names("experiment")
    if not (resume and folder.config.is_file()) or (is_whole and not has_checkpoint):
        kind = task_named(request.values.get("task", "recognizer"))
        settings = kind.SETTINGS.from_flat(request.values)
        return _Start(kind, settings, settings, _with_offers(origin, settings, kind))

    used, asked = folder.read_settings()
    kind = task_named(used.get("task", "recognizer"))
    if not has_checkpoint:
        settings = kind.SETTINGS.from_flat(request.over(used | asked))
        return _Start(kind, settings, settings, _with_offers(origin, settings, kind))

    from crnn.training.checkpoint import read_saved

    saved, pace = read_saved(folder.checkpoint, kind.SPEC)
    if "task" not in used:
        used, asked = from_format_1(used, pace)
    origin = origin._replace(resumed=saved.latest.spec, trained=trained_lines(folder.checkpoint))
    now, settings = resumed_settings(kind.SETTINGS, used, asked, request, folder.path)
    return _Start(kind, now, settings, origin, saved)


def _with_offers(origin: Origin, settings: RunSettings, kind: type[Task]) -> Origin:
    if settings.init in (None, "none"):
        return origin
    names = [str(settings.init)]
    if settings.init == "auto":
        names = [name for name in settings.init_choices if name in bundled_names()]
    offers = []
    for name in names:
        metadata, weights = load_arrays(file := find_model(name))
        offers.append(Initial(name, file, Model(kind.SPEC.from_metadata(metadata, file), weights)))
    trained = origin.trained if settings.init == "auto" else trained_lines(names[0])
    return origin._replace(offers=offers, trained=trained)


def _prepare(start: _Start, folder: RunFolder, began: float) -> tuple[Task, Progress]:
    start.settings.check()
    task = start.kind(start.settings, start.origin)
    if task.settings.optimizer.is_anchored and not (task.initial or start.saved):
        raise CrnnError("optimizer.pull and optimizer.blend need an initial model; give init=MODEL")
    if saved := start.saved:
        before, now = saved.state.dataset_size, task.data.epoch_size
        if before not in (now, task.data.former_epoch_size):
            raise CrnnError(
                f"{folder.path} was trained on {before:,} samples and there are now {now:,}; "
                f"start a new run from its weights with init={folder.path}"
            )
    return task, Progress(task, saved, began, thread_count())


def _announce(task: Task, progress: Progress, loop: "Loop", folder: RunFolder) -> None:
    state, machine, label = progress.state, loop.machine, task.ERROR_LABEL
    if task.data.skipped:
        tell(f"skipping {len(task.data.skipped):,}, all listed in {folder.skipped}:")
        tell(summarise(task.data.skipped))
    for note in task.data.notes:
        tell(note)
    if not state.step and state.initial_error is not None:
        tell(
            f"starting from {task.settings.init}, which has {label} {state.initial_error:.2%}; "
            "init=none trains from scratch"
        )
    if progress.was_rescored and state.best:
        tell(f"validation has changed: the best model so far has {label} {state.best.error:.2%}")
    device = f"{machine.ranks} x {machine.device.type}, {loop.settings.trainer['precision']}"
    since = f"from step {state.step:,} " if state.step else ""
    size = f"{loop.parameters / 1e6:.2f} M parameters"
    tell(f"training {size} {since}on {device} for {progress.budget}")
    tell(_watch(folder))


def _watch(folder: RunFolder) -> str:
    return f"watch: tensorboard --logdir {shlex.quote(str(folder.tensorboard))}"


def _finish(task: Task, progress: Progress, folder: RunFolder, threads: int) -> Result:
    state = progress.state
    if progress.best is None or state.best is None:
        raise CrnnError("the run ended before its first validation")
    folder.write_best(progress.best)
    export = task.export(progress.best, state.initial_error, threads)
    metrics, skipped = export.assessment.metrics, folder.write_skipped(task.data, state.skipped)
    summary = {
        **metrics,
        f"initial_{task.ERROR}": state.initial_error,
        **(export.summary or {}),
        "validation_samples": task.data.validation_size,
        "training_samples": task.data.epoch_size,
        "skipped": skipped,
        "best_step": state.best.step,
        "steps": state.step,
        "epochs": state.epochs,
        "seconds": state.seconds,
        f"{task.SAMPLES}_per_second": state.samples / (state.seconds - state.first_step_at),
    }
    summary = folder.write_export(export, summary)
    error = metrics[task.ERROR]
    lines = [
        f"{task.describe(metrics)} on {task.data.validation_size:,} validation samples, "
        f"after {state.epochs:.1f} epochs"
    ]
    if state.initial_error is not None:
        lines.append(f"before training: {state.initial_error:.2%}; after: {error:.2%}")
    if not state.best.step:
        lines.append("training did not improve on the initial model, so that is the one kept")
    lines += [f"note: {task.data.doubt}"] if task.data.doubt else []
    lines += [f"skipped: {skipped:,}, listed in {folder.skipped}"] if skipped else []
    lines += [f"read:  {task.USAGE.format(run=shlex.quote(str(folder.path)))}", _watch(folder)]
    return Result(folder.path, summary, error, "\n".join(lines))
