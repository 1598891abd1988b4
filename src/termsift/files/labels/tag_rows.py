"""Corrections to tags that need a pass over all rows: merging a text's rows, and an unlabelled end."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset, content_keys
from termsift.data.provenance import Provenance
from termsift.files.labels.cells import Tags
from termsift.files.labels.verdicts import read_verdicts

_SHEET_BLOCK = 10
# How unlikely a last run of rows with no tag must be, at the rate of those above it, to need explaining.
_SIGNIFICANCE_IN_SHEET = 0.01
_SIGNIFICANCE = 1e-6


@dataclass(frozen=True)
class TagRows:
    """The corrections to each row's own tags."""

    last_labelled: Mapping[str, int]  # for each unfinished file, the number of the last row that was judged
    unions: Mapping[int, Tags]  # by the key of each text that has several rows for its tags
    redundant: Mapping[str, frozenset[int | str]]  # for each file, the rows that a union has made needless
    unasked: Mapping[int, frozenset[str]] = field(default_factory=dict)  # by key; see `unasked_tags`

    def correct(self, batch: Batch) -> Batch:
        """The batch with no labels in a file's unlabelled end, and with each text's rows merged."""
        labels = batch.labels
        if self.unasked:
            unknown = (self.unasked.get(key, frozenset()) for key in batch.keys.tolist())
            batch = replace(batch, provenance=[Provenance(unknown_tags=tags) for tags in unknown])
        if (last := self.last_labelled.get(batch.source)) is not None:
            labels = [
                None if int(row) > last else tags for row, tags in zip(batch.numbers, labels, strict=True)
            ]
        if not self.unions:
            return replace(batch, labels=labels)
        keyed = zip(batch.keys.tolist(), labels, strict=True)
        labels = [None if tags is None else self.unions.get(key, tags) for key, tags in keyed]
        redundant = self.redundant.get(batch.source, frozenset())
        is_kept = [row not in redundant for row in batch.numbers]
        return replace(
            batch,
            texts=list(compress(batch.texts, is_kept)),
            labels=list(compress(labels, is_kept)),
            cells={name: list(compress(cells, is_kept)) for name, cells in batch.cells.items()},
            numbers=list(compress(batch.numbers, is_kept)),
            provenance=batch.provenance and list(compress(batch.provenance, is_kept)),
        )


class _JudgedRows(NamedTuple):
    """The rows of one file that have a text and a label, which may be no tag."""

    source: str
    keys: Array
    tags: list[Tags]
    numbers: Array


def sheet_order(texts: Sequence[str]) -> Array:
    """The positions of texts in the order in which a sheet lists them: each ten, by their `content_keys`.

    That order marks the sheet as ours in any format, until someone sorts it.
    """
    return np.lexsort((content_keys(list(texts)), np.arange(len(texts)) // _SHEET_BLOCK))


def find_tag_rows(dataset: Dataset, finished: bool | None, are_verdicts: bool) -> TagRows:
    """The corrections for a dataset, from one pass.

    `finished` is whether all its rows were judged, and `are_verdicts` whether each says yes or no to one tag.
    """
    files = dataset.total(_judged_rows, "Reading tags")
    last_labelled: dict[str, int] = {}
    for at, file in enumerate(files):
        is_finished = finished or are_verdicts
        n_unlabelled = 0 if is_finished else _n_unlabelled_at_end(file, is_unfinished=finished is False)
        if n_unlabelled:
            last_labelled[file.source] = int(file.numbers[-n_unlabelled]) - 1
            files[at] = file._replace(keys=file.keys[:-n_unlabelled], tags=file.tags[:-n_unlabelled])
            progress.note(
                f"Took the last {counted(n_unlabelled, 'row')} of {file.source} as not yet labelled. "
                "If they were judged to have no tag, use `finished=True`."
            )
    unions, redundant = _unions(files, are_verdicts)
    if unions:
        progress.note(
            f"In {dataset.name}, the rows of one text are read as one, with all their tags "
            f"({counted(len(unions), 'text')})."
        )
    return TagRows(last_labelled, unions, redundant)


def unasked_tags(questions: Dataset, verdict_column: str) -> dict[int, frozenset[str]]:
    """By each text's key, the tags on which it has no verdict. Each row's label is the tag that was asked.

    A tag that was never rejected is left out, since only its absence shows which texts lack it.
    """
    asked: defaultdict[int, set[str]] = defaultdict(set)
    rejected: set[str] = set()
    for batch in questions.batches():
        verdicts = read_verdicts(batch.cells[verdict_column])
        for key, tags, verdict in zip(batch.keys.tolist(), batch.labels, verdicts, strict=True):
            if verdict in ("accept", "reject") and tags is not None:
                if len(tags) != 1:
                    return {}  # The verdicts are on whole answers.
                asked[key].update(tags)
                rejected.update(tags if verdict == "reject" else ())
    return {key: frozenset(rejected - tags) for key, tags in asked.items() if rejected - tags}


def _judged_rows(batches: Iterable[Batch]) -> list[_JudgedRows]:
    files = []
    for source, own in groupby(batches, lambda batch: batch.source):
        keys, tags, numbers = [], [], []
        for batch in own:
            is_judged = batch.has_text & np.array([label is not None for label in batch.labels])
            keys.append(batch.keys[is_judged])
            tags += list(compress(batch.labels, is_judged))
            numbers.append(np.asarray(batch.numbers)[is_judged])
        files.append(_JudgedRows(source, np.concatenate(keys), tags, np.concatenate(numbers)))
    return files


def _n_unlabelled_at_end(file: _JudgedRows, is_unfinished: bool) -> int:
    """How many of a file's last rows have no tag because they have not been labelled yet."""
    n_last = next((at for at, tags in enumerate(reversed(file.tags)) if tags), len(file.tags))
    if not n_last or isinstance(file.numbers[-1], str):  # The files of a folder have no order.
        return 0
    n_above = len(file.tags) - n_last
    n_untagged = file.tags.count(()) - n_last
    # The probability of so long a run without a tag, at the smoothed rate of the rows above it.
    p_value = ((n_untagged + 1) / (n_above + 2)) ** n_last
    if is_unfinished or _is_sheet(file.keys):
        return n_last if p_value < _SIGNIFICANCE_IN_SHEET or not n_untagged else 0
    # Sorting by tag puts the rows with none last, which explains a minority of them.
    is_sorted = sum(1 for _ in groupby(file.tags)) == len(set(file.tags)) and 2 * n_last <= n_above
    if n_above and p_value < _SIGNIFICANCE and not is_sorted:
        raise TermsiftError(
            f"The last {counted(n_last, 'row')} of {file.source} have no tag. Use `finished=True` if "
            "they were judged to have none. If nobody has labelled them yet, use `finished=False`, "
            "or put them in a file of their own."
        )
    return 0


def _is_sheet(keys: Array) -> bool:
    """Whether the keys rise as in `sheet_order`, nine times in ten. By chance they do half of the time."""
    n_rising = int((keys[1:] > keys[:-1]).sum())
    return len(keys) >= _SHEET_BLOCK and n_rising >= 0.8 * (len(keys) - 1)


def _unions(
    files: Sequence[_JudgedRows], are_verdicts: bool
) -> tuple[dict[int, Tags], dict[str, frozenset[int | str]]]:
    """`TagRows.unions` and `TagRows.redundant`."""
    if not files:
        return {}, {}
    split_keys = _keys_with_several_rows(files, are_verdicts)
    places_by_text: defaultdict[int, dict[Tags, list[tuple[str, int | str]]]] = defaultdict(dict)
    for file in files:
        for at in np.flatnonzero(np.isin(file.keys, split_keys)).tolist():
            place = file.source, file.numbers[at].item()
            places_by_text[int(file.keys[at])].setdefault(file.tags[at], []).append(place)

    unions: dict[int, Tags] = {}
    redundant: defaultdict[str, set[int | str]] = defaultdict(set)
    for key, places_by_tags in places_by_text.items():
        unions[key] = tuple(sorted(set().union(*places_by_tags)))
        # A text that was sent twice has two rows for each tag, and stays two.
        n_copies = min((len(places) for tags, places in places_by_tags.items() if tags), default=1)
        places = [place for tags in sorted(places_by_tags, reverse=True) for place in places_by_tags[tags]]
        for source, number in places[n_copies:]:
            redundant[source].add(number)
    return unions, {source: frozenset(numbers) for source, numbers in redundant.items()}


def _keys_with_several_rows(files: Sequence[_JudgedRows], are_verdicts: bool) -> Array:
    """The keys of the texts whose rows have different tags, or with `are_verdicts` of all repeated texts."""
    keys = np.concatenate([file.keys for file in files])
    tag_hashes = np.concatenate([np.fromiter(map(hash, file.tags), np.int64) for file in files])
    order = np.argsort(keys)
    keys, tag_hashes = keys[order], tag_hashes[order]
    is_repeat = keys[1:] == keys[:-1]
    has_other_tags = tag_hashes[1:] != tag_hashes[:-1]
    return keys[1:][is_repeat & (are_verdicts | has_other_tags)]
