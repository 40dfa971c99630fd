"""Every label in a folder: beside the images, in lists and in page XML."""

import itertools
import os
from collections.abc import Iterator

from crnn.data.formats.context import ReadContext, Rows, format_option
from crnn.data.formats.lists import LIST_FORMATS, LIST_SUFFIXES, lists_in_format, read_list
from crnn.data.formats.not_labels import are_flags, is_prose, may_be_flags, why_not_labels
from crnn.data.formats.pages import page_samples, read_page
from crnn.data.formats.pairs import is_label_name, is_text_prediction, pair_up, read_pairs, unpaired
from crnn.data.formats.parquet import is_parquet_name, read_parquet
from crnn.data.formats.rows import NotLabelsError
from crnn.data.sample import BAD_LABEL, Sample, Skipped
from crnn.errors import CrnnError


def read_labels(folder: str, images: list[str], others: list[str], context: ReadContext) -> Rows:
    """Gives nothing if the folder has no labels at all."""
    predicted = set(filter(is_text_prediction, others))
    _note_passed_over(sorted(predicted), "predictions", context)
    others = [path for path in others if path not in predicted]
    pairs = pair_up(images, others) if context.allows("pairs") else {}
    paired = set(pairs.values())
    rest = [path for path in others if path not in paired]
    sources, faults = _open_all(_label_files(rest, context), context)
    passed_over = _pass_over(sources, faults, pairs, context)
    rest = [path for path in rest if path not in passed_over]
    if faults and not sources and not pairs:
        raise next(iter(faults.values()))
    lists = [os.path.relpath(path, folder) for path in sources if not _is_xml(path)]
    if lists and len(sources) + bool(pairs) > 1:
        context.notes.append(f"{folder}: read {', '.join(lists)}; name one to read it alone")

    # A plain .txt beside a page's XML is an export of the whole page, not the label of a line.
    pages = {_stem(path) for path in sources if _is_xml(path)}
    if pages:
        pairs = {
            image: label
            for image, label in pairs.items()
            if is_label_name(label) or _stem(image) not in pages
        }
    parts = [read_pairs(pairs, context.encoding)] if pairs else []
    labelled = set(pairs)
    for row in _merged([*parts, *sources.values()]):
        if pairs and sources:
            labelled |= {row.id, row.id.rpartition("#")[0]}
        yield row

    yield from (Skipped(path, BAD_LABEL, str(error)) for path, error in faults.items())
    if context.allows("pairs"):
        unread = [path for path in rest if path not in sources and path not in faults]
        yield from map(unpaired, _stray_labels(unread, pairs))
    if pairs:
        yield from (unpaired(image) for image in images if image not in labelled)


def read_label_file(path: str, context: ReadContext) -> Rows:
    if context.format == "parquet" or is_parquet_name(path):
        return read_parquet(path)
    if context.format in ("page", "alto") or _is_xml(path):
        # Listed at once, so that a folder's XML trees are not all held together.
        return iter(list(page_samples(read_page(path, context.finder))))
    return read_list(path, context)


def _label_files(paths: list[str], context: ReadContext) -> list[str]:
    """The files that may hold labels, those nearest the top of the folder first."""
    paths = [path for path in paths if not is_label_name(path) and not _is_prose(path)]
    found = list(filter(_is_xml, paths)) if context.allows("page", "alto") else []
    if context.allows("parquet"):
        found += filter(is_parquet_name, paths)
    if context.allows(*LIST_FORMATS):
        lists = [path for path in paths if path.lower().endswith(LIST_SUFFIXES)]
        found += lists_in_format(lists, context)
    return sorted(found, key=lambda path: path.count(os.sep))


def _open_all(
    paths: list[str], context: ReadContext
) -> tuple[dict[str, Rows], dict[str, CrnnError]]:
    sources, faults = {}, {}
    for path in paths:
        try:
            sources[path] = read_label_file(path, context)
        except NotLabelsError:
            continue
        except CrnnError as error:
            faults[path] = error
    return sources, faults


def _pass_over(
    sources: dict[str, Rows],
    faults: dict[str, CrnnError],
    pairs: dict[str, str],
    context: ReadContext,
) -> set[str]:
    """Takes out the files that read as labels but are none, and returns their paths."""
    reasons = {path: why_not_labels(path) for path in (*sources, *faults)}
    left = [path for path in sources if not reasons[path]]
    if flagged := [path for path in left if not _is_xml(path) and may_be_flags(path)]:
        rows = {path: list(sources[path]) for path in left}
        sources.update((path, iter(rows[path])) for path in left)
        others = [*read_pairs(pairs, context.encoding)]
        others += [row for path in left if path not in flagged for row in rows[path]]
        reasons |= {path: "bookkeeping" for path in flagged if are_flags(rows[path], others)}
    for reason in dict.fromkeys(filter(None, reasons.values())):
        paths = [path for path in reasons if reasons[path] == reason]
        _note_passed_over(paths, reason, context)
        for path in paths:
            sources.pop(path, None)
            faults.pop(path, None)
    return {path for path, reason in reasons.items() if reason}


def _note_passed_over(paths: list[str], reason: str, context: ReadContext) -> None:
    if paths:
        more = f" and {len(paths) - 1:,} more" if paths[1:] else ""
        context.notes.append(
            f"passed over {paths[0]}{more} as {reason}; name a file to take it for labels"
        )


def _stray_labels(unread: list[str], pairs: dict[str, str]) -> Iterator[str]:
    """Labels that have lost their image. A plain .txt is one only among others of its kind."""
    if not unread:
        return
    plain = {os.path.dirname(label) for label in pairs.values() if not is_label_name(label)}
    stems = {image.rpartition(".")[0] for image in pairs}
    for path in itertools.filterfalse(_is_prose, unread):
        is_plain = path.lower().endswith(".txt") and os.path.dirname(path) in plain
        if is_label_name(path) or (is_plain and path.rpartition(".")[0] not in stems):
            yield path


def _merged(sources: list[Rows]) -> Rows:
    """Folders often hold the same labels in several forms. They count once, and must agree.

    Converters differ in what they do with spaces; there, the earlier source is believed.
    """
    if len(sources) == 1:
        yield from sources[0]
        return
    earlier: dict[str, Sample] = {}
    for source in sources:
        own = {}
        for row in source:
            if isinstance(row, Skipped):
                yield row
            elif (twin := earlier.get(row.id)) is None:
                own[row.id] = row
                yield row
            elif "".join(twin.text.split()) != "".join(row.text.split()):
                raise CrnnError(
                    f"{twin.origin} and {row.origin} give one image different labels. Name the "
                    f"file to read or, for labels beside the images, give {format_option('pairs')}"
                )
        earlier |= own


def _is_xml(path: str) -> bool:
    return path.lower().endswith(".xml")


def _is_prose(path: str) -> bool:
    return is_prose(path) and not is_label_name(path)


def _stem(path: str) -> str:
    return os.path.basename(path).rpartition(".")[0]
