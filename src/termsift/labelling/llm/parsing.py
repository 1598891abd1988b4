"""Read the answers in a language model's reply. A doubtful answer becomes a fault, never a label."""

from collections import defaultdict
from typing import Any

import json_repair

from termsift.labelling.llm.prompts import prompt_ids
from termsift.labelling.llm.task import Answer, Batch, Task

Entry = dict[str, Any]


def parse_answers(content: str, task: Task, batch: Batch) -> list[Answer]:
    """The answer for each of the batch's strings, matched by id."""
    entries = parse_list(content, "answers")
    if entries is None:
        return [Answer("unreadable")] * len(batch.strings)
    if len(batch.strings) == len(entries) == 1:
        # There is no other text that the answer could be meant for, so its id does not matter.
        return [_answer_from(entries, task, batch.is_words)]

    entries_by_id = defaultdict[str, list[Entry]](list)
    for entry in entries:
        entries_by_id[str(entry.get("id"))].append(entry)
    ids = [str(prompt_id) for prompt_id in prompt_ids(batch)]
    has_unknown_id = not entries_by_id.keys() <= set(ids)
    # A model that skips a text but uses the ids in order shifts its answers, and leaves the last id over.
    may_be_shifted = not batch.is_words and ids[-1] not in entries_by_id
    if has_unknown_id or may_be_shifted:
        return [Answer("wrong_ids")] * len(ids)
    return [_answer_from(entries_by_id[prompt_id], task, batch.is_words) for prompt_id in ids]


def parse_list(content: str, name: str) -> list[Entry] | None:
    """The last list of objects in a reply, under the key `name` or bare. None if there is none.

    A server may ignore the format that was asked for, so the JSON may be loose, and among thoughts or prose.

    >>> parse_list("So [1]. </think> Sure! ```json {'answers': [{id: 1},]} ```", "answers")
    [{'id': 1}]
    >>> parse_list("I cannot help with that.", "answers")
    """
    after_thoughts = content.rpartition("</think>")[2]
    # Repair would close an unfinished string or list, and so turn part of a label into a whole one.
    last_bracket = max(after_thoughts.rfind("}"), after_thoughts.rfind("]"))
    try:
        parsed: Any = json_repair.loads(after_thoughts[: last_bracket + 1])
    except (ValueError, RecursionError):
        return None
    # Several JSON values in one reply come back as a list.
    candidates = [*reversed(parsed), parsed] if isinstance(parsed, list) else [parsed]
    for candidate in candidates:
        if isinstance(candidate, dict) and _is_list_of_objects(candidate.get(name)):
            return candidate[name]
    return next((candidate for candidate in candidates if _is_list_of_objects(candidate)), None)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _answer_from(entries: list[Entry], task: Task, is_word: bool) -> Answer:
    """The answer for one string, from all the entries that have its id."""
    if not entries:
        # The model is told to leave out a word that has no class.
        return Answer("none" if is_word else "missing")
    if len(entries) > 1:
        return Answer("repeated")
    if "label" not in entries[0]:
        return Answer("unreadable")
    label = entries[0]["label"]
    if label is not None:
        return task.answer_for(label, is_word)
    if task.catch_all is not None and not (task.has_tags or is_word):
        return Answer("labelled", (task.catch_all,))
    return task.answer_for([], is_word)
