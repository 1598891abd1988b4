"""Ask a language model about a store, as `Labels.ask` and `termsift label --llm` do."""

from contextlib import closing
from typing import Any

from termsift.core.errors import TermsiftError, check_count
from termsift.labelling.learner import ActiveLearner
from termsift.labelling.llm.clients import open_client
from termsift.labelling.llm.function import FunctionClient
from termsift.labelling.llm.options import ClientOptions
from termsift.labelling.llm.running import label_store
from termsift.semisupervised.encoder import open_teacher
from termsift.store.runs import Run
from termsift.store.store import Store
from termsift.store.stored_texts import StoredTexts
from termsift.training.settings import checked_settings


def ask(
    store: Store, llm: Any, n: int, url: str | None, yes: bool, ban: Any, teacher: Any, options: ClientOptions
) -> Run | None:
    """The record of the run. None if the store had no classes, so that the model has only proposed some."""
    n = check_count("`n=`", n)
    settings = checked_settings({"ban": ban}, ["ban"])
    with closing(open_client(llm, url, options)) as client:
        snapshot = store.now()
        opened = open_teacher(teacher, StoredTexts(store, snapshot, snapshot.order), settings.n_jobs)
        learner = ActiveLearner(store, settings, opened, for_person=False)
        if snapshot.classes.names:
            return label_store(learner, client, n, yes)
        if isinstance(client, FunctionClient):
            raise TermsiftError(
                f"{store.name} has no classes, and a function cannot propose any. Use `classes=`."
            )
        from termsift.labelling.llm.proposing import propose_classes  # It needs the extra 'llm'.

        propose_classes(learner, client, yes)
        return None
