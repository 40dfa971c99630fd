"""Telling the user which samples are not used, and why."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from crnn.data.sample import NO_LABEL, UNKNOWN_SYMBOL, Skipped
from crnn.errors import CrnnError
from crnn.files import atomic_write, tsv_field
from crnn.files.rows import tsv_row


def summarise(skipped: Iterable[Skipped], examples: int = 3) -> str:
    """Indented lines: the count for each reason, the commonest first, and a few examples."""
    by_reason = defaultdict(list)
    for row in skipped:
        by_reason[row.reason].append(row)
    lines = []
    for reason, rows in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        lines.append(f"  {reason}: {len(rows):,}")
        lines += [tsv_field(f"    {row.id}: {row.detail}") for row in rows[:examples]]
        if len(rows) > examples:
            lines.append(f"    and {len(rows) - examples:,} more")
    return "\n".join(lines)


def require_most_usable(usable: int, skipped: Sequence[Skipped], name: str = "the dataset") -> None:
    """Stop rather than train on what is left of a dataset that was misread.

    Images without a label do not count: people often transcribe only part of a collection.
    """
    if not usable or sum(row.reason != NO_LABEL for row in skipped) > usable:
        total = usable + len(skipped)
        message = f"only {usable:,} of the {total:,} samples of {name} can be used:\n"
        message += summarise(skipped)
        if any(row.reason == UNKNOWN_SYMBOL for row in skipped):
            message += "\nExtend the alphabet or give alphabet=auto; see also text.fold_case."
        raise CrnnError(message)


def write_skipped(path: Path, rows: Iterable[Skipped]) -> None:
    with atomic_write(path) as file:
        for row in (Skipped._fields, *rows):
            file.write(tsv_row(row).encode(errors="backslashreplace"))
