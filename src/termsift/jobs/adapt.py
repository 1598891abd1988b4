"""Adapt a labelled table's model to a table from another domain."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from termsift.adapt.adapting import METHODS, Recipe, adapt
from termsift.adapt.bayes import BayesOptions
from termsift.adapt.changes import Changes
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files import Table, label_key, merge_spellings
from termsift.jobs.adapt_sheet import Answer, open_sheet, read_answers
from termsift.jobs.adapt_target import note_sample, read_target, read_texts
from termsift.jobs.datasets import TableDataset
from termsift.jobs.like import settings_like
from termsift.learn.passes import read_corpus
from termsift.learn.settings import Settings
from termsift.model.model import Model

# So many labels in one class suggest that the other rows were left blank as "not this".
_ONE_SIDED = 5


@dataclass(frozen=True)
class AdaptResult:
    model: Model
    changes: Changes


def adapt_tables(
    source: Table, target: Table, recipe: Recipe, labels: str | None = None, new_classes: Collection[str] = ()
) -> AdaptResult:
    """`labels` is the path of a sheet of labelled target texts. The target's own labels are never read."""
    answers = [] if labels is None else _answers(open_sheet(labels, target, source.label_map))
    corpus, _ = read_corpus(TableDataset(source), recipe.settings, label_key, merge_spellings)
    if corpus.unsampled:
        note_sample(corpus.repeats.sum(), corpus.n_texts, source)
    texts = read_target(target, answers, corpus.classes, new_classes)
    if recipe.class_mix:
        names = {label_key(str(label)): label for label in texts.classes}
        mix = {names.get(label_key(label), label): share for label, share in recipe.class_mix.items()}
        recipe = replace(recipe, class_mix=mix)
    return AdaptResult(*adapt(corpus, read_texts(source, corpus.rows), texts, recipe))


def _answers(sheet: Table) -> list[Answer]:
    answers = read_answers(sheet)
    if not answers:
        raise TermsiftError(
            f"The column {sheet.label_column!r} of {sheet.name} is empty. "
            "Fill in some labels and save the file, or leave out --labels."
        )
    if len(answers) >= _ONE_SIDED and len({label_key(answer.label) for answer in answers}) == 1:
        progress.note(
            f"Every label in {sheet.name} is {answers[0].label!r}, so most of the target is taken to be. "
            "If the blank rows belong to other classes, label those too."
        )
    return answers


def plan_recipe(
    method: str | None, class_mix: Any, given: dict[str, Any], bayes: dict[str, Any], like: Model | None
) -> Recipe:
    """The user's choices, on top of whichever settings of the model to be `like` apply to the method."""
    if like is not None:
        recorded = like.training.settings
        method = method or (like.training.method if like.training.method in METHODS else None)
        given = _applicable(like, given, method or METHODS[0])
        if method == "adapted-bayes" and isinstance(own := recorded.get("adapted_bayes"), Mapping):
            bayes = {
                field.name: own[field.name] for field in fields(BayesOptions) if field.name in own
            } | bayes
    return Recipe(method or METHODS[0], class_mix, Settings(**given), BayesOptions(**bayes))


def _applicable(like: Model, given: dict[str, Any], method: str) -> dict[str, Any]:
    recorded = like.training.settings
    is_bayes, selector = method == "adapted-bayes", str(recorded.get("selector", "auto"))
    unused: list[str] = [goal for goal in ("recall", "precision") if goal in recorded]
    unused += ["lexicon"] * ("lexicon_terms" in recorded)
    unused += ["selector"] * (selector.startswith("<") or (is_bayes and selector != "auto"))
    unused += ["learner"] * (recorded.get("learner") == ("logistic" if is_bayes else "naive-bayes"))
    if unused:
        progress.note(
            f"Not taken over from that model, since {method} has no use for it: {', '.join(unused)}."
        )
    dropped = {*unused, *(["learner"] if is_bayes else [])}
    settings = settings_like(like, given | dict.fromkeys(dropped))
    return {name: value for name, value in settings.items() if name not in dropped}
