"""Add a table's rows and labels to a store, in one transaction, and say what that changed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import PurePath

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted, first_few
from termsift.data.cells import encodable
from termsift.data.dataset import BATCH_ROWS, Dataset
from termsift.files.dataset import FileDataset
from termsift.store.actions import Action, Decision, checked_name, person_named
from termsift.store.annotations import Labeller
from termsift.store.database import as_json
from termsift.store.rows import SourceLayout
from termsift.store.runs import new_run
from termsift.store.sheets.import_rule import Offer, judge, read_histories
from termsift.store.sheets.matching import RowMatcher
from termsift.store.sheets.offers import OfferReader
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store

_LISTED_TEXTS, _LISTED_CHARACTERS = 10, 50


@dataclass(frozen=True)
class ImportOptions:
    labeller: str | None = None  # the person whose labels these are
    from_llm: str | None = None  # or the language model
    force: bool = False  # whether stale labels are applied too
    unfiltered: bool = False  # whether the language model's log is a random sample of its traffic

    def __post_init__(self) -> None:
        if self.labeller is not None and self.from_llm is not None:
            raise TermsiftError(
                "Labels are a person's or a language model's. Give `labeller=` or `from_llm=`."
            )
        if self.unfiltered and self.from_llm is None:
            raise TermsiftError("`unfiltered=True` is for a language model's log. Name it with `from_llm=`.")


def add_dataset(store: Store, dataset: Dataset, options: ImportOptions, merged: Store | None = None) -> None:
    """Add all the rows and labels or, on any error, none. `merged` is the dataset's store, if it is one."""
    is_file = bool(dataset.file_names)
    label_columns = dataset.label_columns if isinstance(dataset, FileDataset) else []
    with store.acting("add") as (action, before):
        connection = action.connection
        if options.from_llm is None:
            named = person_named(connection, options.labeller)
        else:
            named = new_run(connection, checked_name(options.from_llm))
        matcher = RowMatcher(connection)
        reader = OfferReader(action, store.has_tags, is_file)
        # A program that passes labels means them, unless it passes a frame that came from a store.
        may_be_stale = is_file or "labelled_by" in dataset.columns
        labels = _LabelImport(action, before, force=options.force or not may_be_stale)

        for batch in dataset.batches_with_progress("Storing"):
            name = encodable(PurePath(batch.source).name) if is_file else ""
            layout = SourceLayout(name, dataset.columns, dataset.text_columns, label_columns or ["label"])
            rows = matcher.add(batch, layout)
            if merged is None:
                for offer in reader.of_rows(batch, rows, _importer(named, name), dataset.label_column):
                    labels.offer(batch.source, offer)
        if merged:
            for offer in reader.of_store(merged, _importer(named, encodable(PurePath(merged.name).name))):
                labels.offer(merged.name, offer)
        labels.record(skips_empty_tags=is_file and merged is None)
        if options.unfiltered:
            labels.record_as_sample(named)

    _report_rows(matcher.counts, dataset.name)
    n_from_models = int(merged.now().is_model_labelled.sum()) if merged else reader.n_from_models
    if n_from_models:
        progress.note(
            f"Left out {counted(n_from_models, 'label')} that a language model gave in another store."
        )
    labels.report(store, dataset.name, matcher.counts, is_named=bool(named.name) or not is_file)
    if options.unfiltered:
        progress.note("The log counts as a random sample, so a cascade can set its threshold on it at once.")


def _importer(named: Labeller, file_name: str) -> Labeller:
    return Labeller("file", file_name) if file_name and not named.name else named


class _LabelImport:
    """Collects the labels that an import offers, and records those that the import rule finds new."""

    def __init__(self, action: Action, before: Snapshot, force: bool) -> None:
        self._action, self._before, self._force = action, before, force
        # For each file, one offer by each labeller for each text, and any settlement.
        self._offers = defaultdict[str, dict[tuple[int, Labeller, bool], Offer]](dict)
        self._offered: set[int] = set()
        self._applied: set[int] = set()
        self._stale: list[int] = []
        self._emptied: list[int] = []
        self._n_conflicts = 0

    def offer(self, source: str, offer: Offer) -> None:
        offers = self._offers[source]
        key = offer.text_id, offer.labeller, offer.outcome == "settled"
        if earlier := offers.get(key):
            if offer.original_time and not earlier.original_time:
                return  # One row of the text was edited, and this one was not.
            self._n_conflicts += not earlier.original_time and earlier.classes != offer.classes
        offers[key] = offer

    def record(self, skips_empty_tags: bool) -> None:
        for by_key in self._offers.values():
            offers = list(by_key.values())
            is_plain = not any(one.original_time or one.edited_version for one in offers)
            # A column of tags that is empty throughout is waiting to be filled in.
            if skips_empty_tags and is_plain and not any(one.classes for one in offers):
                continue
            decisions = defaultdict[Labeller, list[Decision]](list)
            for start in range(0, len(offers), BATCH_ROWS):
                for offer in self._new_among(offers[start : start + BATCH_ROWS]):
                    decisions[offer.labeller].append(self._as_decision(offer))
            for labeller, own in decisions.items():
                part = Action(self._action.connection, "add", labeller)
                part.set_details({"import": self._action.id, "is_finished": True})
                part.decide(own)

    def record_as_sample(self, labeller: Labeller) -> None:
        """Record the texts that the import has labels for as a random sample, in the random order."""
        part = Action(self._action.connection, "add", labeller)
        part.set_details({"import": self._action.id, "is_finished": True})
        part.connection.execute(
            "INSERT INTO sampled_texts SELECT NULL, id, ?, false FROM texts "
            "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY draw",
            [part.id, as_json(sorted(self._offered))],
        )

    def report(self, store: Store, source: str, rows: Counter[str], is_named: bool) -> None:
        after = store.now()
        counts = Counter(self._effect_on(text_id, after) for text_id in self._applied)
        n_kept = len(self._offered) - counts["added"] - counts["changed"]
        message = (
            f"Added {counted(rows['added'], 'row')} and {counted(counts['added'], 'label')} to {store.name}."
        )
        if counts["changed"] or n_kept:
            message += f" Changed {counted(counts['changed'], 'label')}, and kept {n_kept:,}."
        if rows["known"]:
            message += f" It had {counted(rows['known'], 'row')} of {source} already."
        progress.note(message)

        if n_disputed := len(self._applied.intersection(after.disputed)):
            progress.note(
                f"People now differ on {counted(n_disputed, 'text')} of {source}. Every label is kept, and "
                "Review in the page lists them."
            )
        elif counts["changed"] and not is_named:
            progress.note(
                "If these are another person's labels, take them back with --undo, and add them with "
                '`labeller="NAME"` to keep both.'
            )
        if self._stale:
            texts = [repr(text[:_LISTED_CHARACTERS]) for text in store.texts(self._stale).values()]
            progress.warn(
                f"Left out {counted(len(self._stale), 'stale label')} of {source}, which their labeller has "
                f"since replaced: {first_few(texts, _LISTED_TEXTS)}. To apply them, use `force=True`."
            )
        if n_others := int(after.is_labelled[self._emptied].sum()):
            progress.warn(
                f"The label was emptied for {counted(n_others, 'text')} that someone else has labelled, and "
                'theirs stays. If it is yours, add the sheet with `labeller="NAME"`.'
            )
        if self._n_conflicts:
            progress.warn(
                f"In {counted(self._n_conflicts, 'row')} of {source}, a text has another label than it had "
                "further up. Copies share one label, so the last stands."
            )

    def _new_among(self, offers: list[Offer]) -> list[Offer]:
        text_ids = {offer.text_id for offer in offers}
        action = self._action
        histories = read_histories(action.connection, action.classes, self._before.has_tags, text_ids)
        self._offered |= text_ids
        new = []
        for offer in offers:
            status = judge(offer, histories.get(offer.text_id, []))
            if status == "stale" and not self._force:
                self._stale.append(offer.text_id)
            elif status != "repeated" or self._judges_more_tags(offer):
                self._applied.add(offer.text_id)
                new.append(offer)
                if offer.edited_version and offer.classes is None:
                    self._emptied.append(offer.text_id)
        return new

    def _judges_more_tags(self, offer: Offer) -> bool:
        """Whether a program repeats a text's tags after others were added, and so says that those are no."""
        if not self._force or offer.original_time or offer.text_id >= len(self._before.states):
            return False
        unknown = self._before.annotation(offer.text_id).unknown_tags
        has_new_tags = len(self._action.classes.names) > len(self._before.classes.names)
        return self._before.has_tags and (bool(unknown) or has_new_tags)

    def _effect_on(self, text_id: int, after: Snapshot) -> str:
        old = self._before.annotation(text_id).shown_label if text_id < len(self._before.states) else None
        if after.annotation(text_id).shown_label == old:
            return "kept"
        return "added" if old is None else "changed"

    def _as_decision(self, offer: Offer) -> Decision:
        """The decision of a new label. If it has a class that was deleted, that is added again."""
        classes = self._action.classes
        numbers = {
            classes.present(number) or self._action.class_number(classes.last_name(number))
            for number in offer.classes or ()
        }
        return Decision(
            offer.text_id,
            offer.outcome,
            sorted(numbers),
            sorted(offer.unknown),
            given=offer.edited_version,
            original_time=offer.original_time,
        )


def _report_rows(counts: Counter[str], source: str) -> None:
    if counts["removed"]:
        progress.warn(f"Left out {counted(counts['removed'], 'row')} whose text was removed for good.")
    if counts["respelt"]:
        progress.note(
            f"In {counted(counts['respelt'], 'row')} of {source}, the text has changed since the sheet was "
            "written. The store keeps its own."
        )
