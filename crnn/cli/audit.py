"""List the labels that the model contradicts, the likeliest mistakes first.

By default, prints id<TAB>label<TAB>suggestion<TAB>score. The dataset is never changed.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crnn.cli.dataset_options import add_dataset_arguments, dataset_from
from crnn.cli.model_options import add_model_arguments, recognizer_from
from crnn.cli.outputs import add_force_argument, outputs_from
from crnn.cli.progress import read_samples
from crnn.errors import ALL_DONE, CrnnError, tell
from crnn.files.rows import json_text, tsv_row

if TYPE_CHECKING:
    from crnn.evaluation.audit import Suspect

EXAMPLE = "crnn audit lines/train --model runs/mine --report audit.html"
REPORT_LINES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print a JSON list, with the places in each image")
    add("--report", type=Path, metavar="FILE.html", help="write a page for making corrections")
    add("--top", type=int, metavar="N", help=f"default: all, and {REPORT_LINES:,} in the report")
    add_force_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crnn.evaluation.audit import examine

    if args.top is not None and args.top < 1:
        raise CrnnError(f"--top must be at least 1, not {args.top}")
    outputs = outputs_from(args)
    if args.report:
        outputs.check(args.report, "audit")
    recognizer, dataset = recognizer_from(args), dataset_from(args)
    suspects, total, skipped = [], 0, list(dataset.skipped)
    for sample, emissions in read_samples(dataset, recognizer.emissions, skipped):
        total += 1
        if suspect := examine(sample, emissions, recognizer.decoder(emissions)[0], recognizer.spec):
            suspects.append(suspect)
    suspects.sort(key=lambda suspect: -suspect.score)
    tell(f"the model disagrees with {len(suspects):,} of {total:,} labels")
    if args.report:
        from crnn.browser.reports import audit_report
        from crnn.cli.report_subject import report_subject

        subject = report_subject(args, recognizer.spec, dataset, skipped)
        shown = args.top or REPORT_LINES
        page = audit_report(subject, suspects, total, shown, dataset.corrections)
        outputs.write(args.report, "audit", page)
        tell(f"wrote {args.report}")
    if args.json:
        print(json_text(list(map(_as_json, suspects[: args.top]))))
    else:
        for sample, _, suggestion, score, _ in suspects[: args.top]:
            print(tsv_row((sample.id, sample.text, suggestion, f"{score:.2f}")), end="")
    return ALL_DONE


def _as_json(suspect: "Suspect") -> dict[str, Any]:
    return {
        "id": suspect.sample.id,
        "label": suspect.sample.text,
        "suggestion": suspect.suggestion,
        "score": round(suspect.score, 3),
        "origin": suspect.sample.origin,
        "places": [place._asdict() for place in suspect.places],
    }
