"""Ask a language model about a store, as `Labels.ask` and `termsift label --llm` do."""

from contextlib import closing
from typing import Any

from termsift.core.errors import check_count
from termsift.label.answerers import open_answerer
from termsift.label.asking import run_asking
from termsift.label.learner import Learner
from termsift.label.proposing import propose_classes
from termsift.label.runs import Run
from termsift.label.store import Store
from termsift.label.stored_texts import StoredTexts
from termsift.learn.settings import checked_settings
from termsift.teach.encoder import open_teacher


def ask(store: Store, llm: Any, n: int, url: str | None, yes: bool, ban: Any, teacher: Any) -> Run | None:
    """The record of the run. None if the store had no classes, so that the model has only proposed some."""
    n, settings = check_count("`n=`", n), checked_settings({"ban": ban}, ["ban"])
    with closing(open_answerer(llm, url)) as answerer:
        standing = store.now()
        opened = open_teacher(teacher, StoredTexts(store, standing, standing.order), settings.n_jobs)
        learner = Learner(store, settings, opened, for_person=False)
        if standing.classes.names:
            return run_asking(learner, answerer, n, yes)
        propose_classes(learner, answerer, yes)
        return None
