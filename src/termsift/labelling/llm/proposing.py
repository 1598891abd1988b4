"""Have a language model propose the classes, from a diverse sample of the store's texts."""

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.cells import encodable
from termsift.data.labels import label_key
from termsift.labelling.learner import ActiveLearner
from termsift.labelling.llm.parsing import parse_list
from termsift.labelling.llm.prompts import Prompt, count_tokens, list_schema
from termsift.labelling.llm.server import ServerClient
from termsift.labelling.query_strategies import diverse_texts
from termsift.store.annotations import Labeller

_MAX_TEXTS, _TEXT_CHARACTERS, _SAMPLE_TOKENS = 150, 200, 2400
_MAX_CLASSES, _NAME_CHARACTERS, _DESCRIPTION_CHARACTERS = 20, 60, 300
_REPLY_TOKENS = 600
_JOB = "Propose from 2 to 12 classes to sort texts like these into, in the language of the texts. {}"
_FORM = (
    "Give each a short name, and a description of one sentence that quotes no text. Reply with JSON alone: "
    '{"classes": [{"name": <name>, "description": <description>}, ...]}'
)
_SCHEMA = list_schema("classes", name={"type": "string"}, description={"type": "string"})


def propose_classes(learner: ActiveLearner, client: ServerClient, yes: bool) -> None:
    """Add the proposed classes to the store, with their descriptions."""
    store = learner.store
    texts = _diverse_sample(learner)
    job = _JOB.format("A text may have several." if store.has_tags else "Each text should fit one.")
    prompt = Prompt([job, _FORM], {"texts": texts}, _SCHEMA, _REPLY_TOKENS)

    what = f"the starts of {counted(len(texts), 'text')}"
    client.connect(prompt, what, prompt.estimate_tokens() + _REPLY_TOKENS, yes)
    progress.advance("Asking for classes", 0)
    content, fault, _ = client.complete(prompt)
    if fault == "prompt_cut":
        raise TermsiftError("The server read only part of the prompt. Give it a longer context.")
    proposed = [] if fault else _parse_classes(content, client)
    if len(proposed) < 2:
        raise TermsiftError(
            f"{client.name} proposed no usable classes. Give some with `classes=`, or try a larger model. "
            f"It answered: {client.quote(content) or 'nothing'}"
        )

    with store.acting("edit", Labeller("model", client.name)) as (action, _):
        for name, description in proposed[:_MAX_CLASSES]:
            if action.classes.find(name) is None:
                action.classes.add(action.connection, action.id, name, description)
    progress.note(f"{client.name} has proposed the classes. Edit them, and then ask again for labels.")


def _diverse_sample(learner: ActiveLearner) -> list[str]:
    """The starts of varied texts, as many as fit in one prompt."""
    store = learner.store
    plan = learner.refresh(exactly=True)
    if plan is None:
        raise TermsiftError(f"{store.name} has no texts. Add some first.")
    starts = []
    tokens_left = _SAMPLE_TOKENS
    for text in store.texts(diverse_texts(plan.fit.vectors, store.now(), _MAX_TEXTS)).values():
        start = text[:_TEXT_CHARACTERS]
        tokens_left -= count_tokens(start)
        if tokens_left < 0:
            break
        starts.append(start)
    return starts


def _parse_classes(content: str, client: ServerClient) -> list[tuple[str, str]]:
    """The name and the description of each distinct class in a reply."""
    classes = {}
    for entry in parse_list(content, "classes") or []:
        name, description = entry.get("name"), entry.get("description")
        if not isinstance(name, str) or not label_key(name) or len(name) > _NAME_CHARACTERS:
            continue
        description = description[:_DESCRIPTION_CHARACTERS] if isinstance(description, str) else ""
        classes[label_key(name)] = client.quote(encodable(name)), client.quote(encodable(description))
    return list(classes.values())
