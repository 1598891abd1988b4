"""How much adapting gains between review domains, whether it is safe, and what it costs.

The part `taught` needs the extra `teacher`.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import permutations, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.common import Split, best_times, macro_f1, print_table, read, run_parts
from benchmarks.teaching import MINILM, encoder, linear_head
from termsift import DomainAdapter, TermClassifier, TermsiftError, TermVectorizer, suggest
from termsift.semisupervised.encoder import ENGLISH, MULTILINGUAL

DOMAINS = {
    "zh": ["books", "fruit", "hotel", "laptop", "mengniu", "phone"],
    "en": ["books", "dvd", "electronics", "kitchen"],
}
# Settings were chosen on the pairs among these.
TUNING = {"zh": {"books", "fruit", "hotel"}, "en": {"books", "kitchen"}}
N_LABELS = 50
# A rough distribution has odds that are wrong by this factor: 33% or 67% for 50%, and 2.4% or 9% for 5%.
ROUGH_ODDS = 2
# Of each class, one text in so many stays in the target.
BALANCED, FIVE_TO_ONE = {}, {"negative": 5}
MIXES = {"": BALANCED, ", 5:1": FIVE_TO_ONE, ", 20:1": {"negative": 20}, ", 1:20": {"positive": 20}}
TEACHERS = ("zh", MULTILINGUAL), ("en", ENGLISH), ("en", MINILM)

Scores = dict[str, float]


class Case(NamedTuple):
    name: str
    is_tuning: bool
    source: Split
    unadapted: TermClassifier
    target: Split


@cache
def trained(corpora: Path, name: str) -> tuple[Split, TermClassifier]:
    source = read(corpora, name)
    return source, TermClassifier(n_jobs=1).fit(source.texts, source.labels)


def cases(corpora: Path, language: str, thinned: dict[str, int] = BALANCED) -> Iterator[Case]:
    """Every ordered pair. A class that is `thinned` keeps the first of its texts."""
    for old, new in permutations(DOMAINS[language], 2):
        target = read(corpora, f"transfer/{language}/{new}")
        for label, step in thinned.items():
            is_own = np.array(target.labels) == label
            target = target.take(np.flatnonzero(~is_own | (is_own.cumsum() <= is_own.sum() // step)))
        source = trained(corpora, f"transfer/{language}/{old}")
        yield Case(f"{old} to {new}", {old, new} <= TUNING[language], *source, target)


def true_mix(split: Split) -> dict[str, float]:
    return {label: split.labels.count(label) / len(split.labels) for label in set(split.labels)}


def adapted(case: Case, labelled: Any = (), **settings: Any) -> DomainAdapter:
    known = set(labelled)
    y_target = [label if at in known else None for at, label in enumerate(case.target.labels)]
    adapter = DomainAdapter(n_jobs=1, **{"class_mix": "estimate"} | settings)
    return adapter.fit(case.source.texts, case.source.labels, X_target=case.target.texts, y_target=y_target)


def score(model: Any, test: Split, left_out: Any = ()) -> float:
    hidden = {test.texts[at] for at in left_out}
    test = test.take([at for at, text in enumerate(test.texts) if text not in hidden])
    return macro_f1(test, model.predict(test.texts))


def boundary_moved(case: Case) -> float:
    scores = case.unadapted.model_.score_texts(case.target.texts).scores
    leads = scores[:, 1] - scores[:, 0]
    cut = np.quantile(leads, true_mix(case.target)["negative"])
    return macro_f1(case.target, np.where(leads > cut, "positive", "negative"))


def by_knowledge(case: Case) -> Scores:
    suggested = suggest(case.unadapted, case.target.texts, N_LABELS)
    random = np.random.default_rng(list(case.name.encode())).permutation(len(case.target.texts))[:N_LABELS]
    return {
        "no adaptation": score(case.unadapted, case.target),
        "nothing": score(adapted(case), case.target),
        "the class distribution, only moving the boundary": boundary_moved(case),
        "the class distribution": score(adapted(case, class_mix=true_mix(case.target)), case.target),
        "50 random labels": score(adapted(case, random), case.target, random),
        "50 suggested labels": score(adapted(case, suggested), case.target, suggested),
    }


def tabulate(title: str, some: list[Case], measure: Callable[[Case], Scores]) -> None:
    results = list(map(measure, some))
    is_tuning = np.array([case.is_tuning for case in some])
    columns = {name: np.array([result[name] for result in results]) for name in results[0]}
    print_table(
        [title, f"all {len(some)} pairs", f"{is_tuning.sum()} tuning", f"{(~is_tuning).sum()} other"],
        (
            [name, *(float(part.mean()) for part in (s, s[is_tuning], s[~is_tuning]))]
            for name, s in columns.items()
        ),
    )


def known(corpora: Path) -> None:
    """By what is known of the target."""
    for language, mix in product(DOMAINS, ("", ", 5:1")):
        tabulate(language + mix, list(cases(corpora, language, MIXES[mix])), by_knowledge)


def rough_mix(case: Case) -> dict[str, float]:
    """The true class distribution, with its odds too high for some pairs and too low for the others."""
    factor = np.random.default_rng(list(case.name.encode())).choice([ROUGH_ODDS, 1 / ROUGH_ODDS])
    mix = true_mix(case.target)
    odds = float(factor * mix["positive"] / mix["negative"])
    return {"positive": odds / (1 + odds)}


class Outcome(NamedTuple):
    """Whether adapting stops to ask, the unadapted model's score, and each distribution's gain."""

    stops: bool
    unadapted: float
    estimated: float
    rough: float
    true: float


def outcome(case: Case) -> Outcome:
    try:
        stops, estimated = False, adapted(case, class_mix=None)
    except TermsiftError:
        stops, estimated = True, adapted(case)
    given = [adapted(case, class_mix=mix) for mix in (rough_mix(case), true_mix(case.target))]
    unadapted = score(case.unadapted, case.target)
    return Outcome(
        stops, unadapted, *(score(model, case.target) - unadapted for model in (estimated, *given))
    )


def safety(corpora: Path) -> None:
    """With no labels: how often it stops to ask, and the gain over the unadapted model."""

    def summary(gains: list[float]) -> str:
        return f"{np.mean(gains):+.1f} ({sum(gain < -2 for gain in gains)}; {min(gains):+.1f})"

    rows = []
    for language, mix in product(DOMAINS, ("", ", 20:1", ", 1:20")):
        outcomes = [outcome(case) for case in cases(corpora, language, MIXES[mix])]
        rows.append(
            [
                language + mix,
                float(np.mean([one.unadapted for one in outcomes])),
                f"{sum(one.stops for one in outcomes)} of {len(outcomes)}",
                summary([one.estimated for one in outcomes if not one.stops]),
                summary([one.estimated for one in outcomes]),
                summary([one.rough for one in outcomes]),
                summary([one.true for one in outcomes]),
            ]
        )
    print_table(
        ["Target", "Unadapted", "Stops", "Runs that go on", "`estimate`", "Rough mix", "True mix"], rows
    )


def complaints(corpora: Path) -> None:
    """Target labels that are nearly all of one class, on every third pair."""

    def measure(case: Case) -> Scores:
        labels = np.array(case.target.labels)
        few = [*np.flatnonzero(labels == "negative")[:20], *np.flatnonzero(labels == "positive")[:2]]
        return {
            "no adaptation": score(case.unadapted, case.target, few),
            "20 complaints and 2 others": score(adapted(case, few), case.target, few),
        }

    tabulate("zh", list(cases(corpora, "zh"))[::3], measure)


def halves(case: Case) -> tuple[Case, Split]:
    """The case with every other target text, and the rest of them."""
    seen, rest = (case.target.take(range(start, len(case.target.texts), 2)) for start in (0, 1))
    return case._replace(target=seen), rest


def taught(corpora: Path) -> None:
    """With a teacher and nothing known, beside the teacher itself with a linear head."""
    rows = []
    for language, name in TEACHERS:
        teacher, balanced = encoder(name), list(cases(corpora, language))
        trials = [
            [(case, case.target) for case in balanced],
            [(case, case.target) for case in cases(corpora, language, FIVE_TO_ONE)],
            list(map(halves, balanced)),
        ]
        ours = [
            np.mean([score(adapted(case, teacher=teacher), test) for case, test in some]) for some in trials
        ]
        theirs = [
            np.mean(
                [
                    macro_f1(test, linear_head(teacher, case.source).predict(teacher.encode(test.texts)))
                    for case, test in some
                ]
            )
            for some in trials
        ]
        rows.append([f"{language}, `{name}`", *map("{:.1f} ({:.1f})".format, ours, theirs)])
    print_table(["Taught (the encoder itself)", "Balanced", "5:1", "Unseen half"], rows)


def unseen(corpora: Path) -> None:
    """Adapt to every other target text, and score the rest."""

    def measure(case: Case) -> Scores:
        case, rest = halves(case)
        return {"no adaptation": score(case.unadapted, rest), "nothing": score(adapted(case), rest)}

    for language in DOMAINS:
        tabulate(f"{language}, unseen texts", list(cases(corpora, language)), measure)


def bayes(corpora: Path) -> None:
    """Accuracy. Plain naive Bayes is scikit-learn's, on all of the source's terms."""

    def measure(case: Case) -> Scores:
        plain = make_pipeline(TermVectorizer(), MultinomialNB()).fit(case.source.texts, case.source.labels)
        models = {
            "plain naive Bayes": plain,
            "as published": adapted(case, method="adapted-bayes", hold_mix=False),
            "mix estimated": adapted(case, method="adapted-bayes"),
            "mix given": adapted(case, method="adapted-bayes", class_mix=true_mix(case.target)),
        }
        calls = {name: model.predict(case.target.texts) for name, model in models.items()}
        accuracy = {name: 100 * accuracy_score(case.target.labels, called) for name, called in calls.items()}
        collapsed = macro_f1(case.target, calls["as published"]) < 50
        return accuracy | {"as published, % of pairs under 50 macro-F1": 100.0 * collapsed}

    for language in DOMAINS:
        tabulate(f"{language}, adapted-bayes", list(cases(corpora, language)), measure)


def many_classes(corpora: Path) -> None:
    """From training texts to test texts of the same domain, where there is nothing to gain."""
    rows = []
    for name in ("banking77", "thucnews", "weibo_emotion"):
        case = Case(
            name, False, *trained(corpora, f"topics/{name}/train"), read(corpora, f"topics/{name}/test")
        )
        labelled = suggest(case.unadapted, case.target.texts, N_LABELS)
        blind = [score(model, case.target) for model in (case.unadapted, adapted(case))]
        helped = [score(model, case.target, labelled) for model in (case.unadapted, adapted(case, labelled))]
        rows.append([name, *blind, *helped])
    print_table(["corpus", "no adaptation", "no labels", "no adaptation, less the 50", "50 labels"], rows)


def speed(corpora: Path) -> None:
    """Ratios of times on one thread."""
    rows = []
    for language, old, new in (("zh", "hotel", "laptop"), ("en", "books", "kitchen")):
        source, target = (read(corpora, f"transfer/{language}/{name}") for name in (old, new))
        case = Case("", False, source, TermClassifier(), target)
        both = source.texts + target.texts, source.labels + target.labels
        fitting, adapting = best_times(
            [lambda both=both: TermClassifier(n_jobs=1).fit(*both), lambda case=case: adapted(case)],
            repeats=3,
        )
        rows.append([f"{language}, {old} to {new}, against one fit on both files", adapting / fitting])

    source, reviews = read(corpora, "transfer/zh/hotel"), read(corpora, "reviews_zh/all")
    order = np.random.default_rng(0).permutation(len(reviews.texts))
    small, large = (
        Case("", False, source, TermClassifier(), reviews.take(order[:n])) for n in (5_000, 50_000)
    )
    few, many = best_times([lambda: adapted(small), lambda: adapted(large)], repeats=2)
    print_table(["adapting", "time, as a ratio"], [*rows, ["50,000 target texts against 5,000", many / few]])


if __name__ == "__main__":
    run_parts(__doc__, known, safety, complaints, unseen, taught, bayes, many_classes, speed)
