"""Have a language model propose the classes, from texts that cover the store."""

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.cells import encodable
from termsift.data.labels import label_key
from termsift.label.answerers import Answerer, ServerAnswerer
from termsift.label.choosing import covering
from termsift.label.learner import Learner
from termsift.label.prompts import count_tokens, list_schema, listed, prompt
from termsift.label.standing import Labeller

_MOST_TEXTS, _CHARACTERS, _TOKENS = 150, 200, 2400
_MOST_CLASSES, _NAME_CHARACTERS, _DESCRIPTION_CHARACTERS = 20, 60, 300
_REPLY_TOKENS = 600
_JOB = "Propose from 2 to 12 classes to sort texts like these into, in the language of the texts. {}"
_FORM = (
    "Give each a short name, and a description of one sentence that quotes no text. Reply with JSON alone: "
    '{"classes": [{"name": <name>, "description": <description>}, ...]}'
)
_SCHEMA = list_schema("classes", name={"type": "string"}, description={"type": "string"})


def propose_classes(learner: Learner, answerer: Answerer, yes: bool) -> None:
    """Add the proposed classes to the store, with their descriptions."""
    store = learner.store
    if not isinstance(answerer, ServerAnswerer):
        raise TermsiftError(
            f"{store.name} has no classes, and a function cannot propose any. Use `classes=`."
        )
    if (plan := learner.refresh(exactly=True)) is None:
        raise TermsiftError(f"{store.name} has no texts. Add some first.")
    texts, room, chat = [], _TOKENS, answerer.chat
    for text in store.texts(covering(plan.fit.vectors, store.now(), _MOST_TEXTS)).values():
        if (room := room - count_tokens(text[:_CHARACTERS])) < 0:
            break
        texts.append(text[:_CHARACTERS])
    lines = [
        _JOB.format("A text may have several." if store.has_tags else "Each text should fit one."),
        _FORM,
    ]
    chat.get_consent(f"the starts of {counted(len(texts), 'text')}", _TOKENS - room + _REPLY_TOKENS, yes)
    chat.try_out(prompt(lines, {"texts": ["Hello"]}), _SCHEMA)
    progress.advance("Asking for classes", 0)
    content, fault, _ = chat.complete(prompt(lines, {"texts": texts}), _SCHEMA, _REPLY_TOKENS)

    proposed = {}
    for entry in [] if fault else listed(content, "classes") or []:
        name, description = entry.get("name"), entry.get("description")
        if isinstance(name, str) and label_key(name) and len(name) <= _NAME_CHARACTERS:
            description = description[:_DESCRIPTION_CHARACTERS] if isinstance(description, str) else ""
            proposed[label_key(name)] = chat.shown(encodable(name)), chat.shown(encodable(description))
    if len(proposed) < 2:
        raise TermsiftError(
            f"{answerer.name} proposed no usable classes. Give some with `classes=`, or try a larger model. "
            f"It answered: {chat.shown(content) or 'nothing'}"
        )
    with store.acting("edit", Labeller("model", answerer.name)) as (action, _):
        for name, description in list(proposed.values())[:_MOST_CLASSES]:
            if action.classes.find(name) is None:
                action.classes.add(action.connection, action.id, name, description)
    progress.note(f"{answerer.name} has proposed the classes. Edit them, and then ask again for labels.")
