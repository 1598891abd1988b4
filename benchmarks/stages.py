"""What each optional stage of training is worth: the macro-F1 that is lost when it is switched off.

Everything is scored on held-out training rows, and never on a test set.
"""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.common import SKEW, TAGS, WIDE, print_table, run_parts
from benchmarks.defaults import Draw, draws
from termsift.select.candidates import idf
from termsift.semisupervised.self_training import joint_scores

# The two corpora with the longest texts would take most of the time.
TOPICS = [f"topics/{name}" for name in ("banking77", "reuters52", "thucnews", "weibo_emotion")]
CLASSES = [*SKEW, *TOPICS, *WIDE]
MANY_CLASSES = [
    *TOPICS,
    *(f"wide/{name}" for name in ("climate", "mattress", "questions", "tnews", "ubuntu")),
]
N_SEEDS = 2


class Stage(NamedTuple):
    """A stage, the labels with which it matters, and the name whose replacement switches it off."""

    name: str
    tasks: list[str]
    way: str
    target: str
    replacement: Any


@cache
def usual_score(draw: Draw, with_unlabelled: bool) -> float:
    return draw.score(draw.train(with_unlabelled).model)


def measure(corpora: Path, stages: list[Stage], with_unlabelled: bool = False) -> None:
    rows = []
    for stage in stages:
        losses: dict[str, list[float]] = {}
        for draw in draws(corpora, stage.tasks, [stage.way], N_SEEDS, is_held_out=True):
            with patch(f"termsift.{stage.target}", stage.replacement):
                without = draw.score(draw.train(with_unlabelled).model)
            losses.setdefault(draw.task, []).append(usual_score(draw, with_unlabelled) - without)
        means = {task: float(np.mean(own)) for task, own in losses.items()}
        most = max(means, key=means.__getitem__)
        rows.append(
            [stage.name, stage.way, len(means), float(np.mean(list(means.values()))), means[most], most]
        )
    print_table(["Stage", "Labels", "Tasks", "Mean worth", "Most", "On"], rows)


def constant(value: Any) -> Callable[..., Any]:
    return lambda *_: value


def classes(corpora: Path) -> None:
    def only_idf(table: Any) -> Any:
        return idf(table.documents, table.n_documents)

    stages = [
        Stage(
            "Class names as rows",
            MANY_CLASSES,
            "random",
            "training.training_set.class_name_texts",
            constant({}),
        ),
        Stage(
            "Scaling terms by their log-count ratio",
            CLASSES,
            "random",
            "training.fitting.term_fit.term_scales",
            only_idf,
        ),
        Stage("The second SVM", MANY_CLASSES, "random", "linear.dense._REWEIGHTING", 0),
        Stage("The blend with naive Bayes", MANY_CLASSES, "all", "linear.dense._BAYES_SHARE", 0),
        Stage("Centring the scores", CLASSES, "random", "linear.calibration._FEW_ROWS", 0),
        Stage(
            "The search for the priors' power",
            CLASSES,
            "random",
            "linear.calibration._best_prior_power",
            constant(0.25),
        ),
    ]
    measure(corpora, stages)


def tags(corpora: Path) -> None:
    stages = [
        Stage("Tag names as rows", TAGS, "random", "training.training_set.class_name_texts", constant({})),
        Stage("More weight for rare tags", TAGS, "random", "linear.svm._TAG_BALANCE", 0),
        Stage(
            "The search for the thresholds' factor",
            TAGS,
            "random",
            "linear.tag_calibration._THRESHOLD_FACTORS",
            np.ones(3),
        ),
        Stage(
            "The cap on a tag's predictions",
            TAGS,
            "balanced",
            "linear.tag_calibration._MOST_PREDICTED",
            np.inf,
        ),
    ]
    measure(corpora, stages)


def unlabelled(corpora: Path) -> None:
    def first_scorer_alone(scorers: list[Any], *arguments: Any) -> Any:
        return joint_scores(scorers[:1], *arguments)

    stages = [
        Stage(
            "Aligning with the class distribution",
            CLASSES,
            "random",
            "semisupervised.pseudo_labels.aligned",
            lambda scores, *_: scores,
        ),
        Stage(
            "Estimating that distribution",
            CLASSES,
            "balanced",
            "semisupervised.training.estimate_class_shares",
            constant(None),
        ),
        Stage(
            "The SVM in the first pseudo-labels",
            CLASSES,
            "random",
            "semisupervised.pseudo_labels.joint_scores",
            first_scorer_alone,
        ),
        Stage("Rounds after the first", CLASSES, "random", "semisupervised.self_training._N_ROUNDS", 1),
        Stage(
            "Keeping some of the first scores",
            CLASSES,
            "random",
            "semisupervised.self_training._FIRST_WEIGHT",
            0,
        ),
        Stage(
            "The comparison with the labels alone",
            CLASSES,
            "random",
            "semisupervised.training._is_better",
            constant(False),
        ),
    ]
    measure(corpora, stages, with_unlabelled=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(__doc__, classes, tags, unlabelled)
