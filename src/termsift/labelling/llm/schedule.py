"""What a labelling run still has to ask: texts chosen by active learning, their examples, and words."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from termsift.core.wording import counted
from termsift.labelling.learner import ActiveLearner
from termsift.labelling.llm.prompts import (
    EXAMPLE_CHARACTERS,
    EXAMPLE_TOKENS,
    MAX_EXAMPLES,
    TEXT_CHARACTERS,
    count_tokens,
    labelling_prompt,
    reply_tokens,
)
from termsift.labelling.llm.task import Batch, Example, Task
from termsift.labelling.query_strategies import is_open
from termsift.labelling.quick_fit import MOST_CHARACTERS, TextVectors
from termsift.store.runs import Run, StoredAnswer, read_answers
from termsift.store.snapshot import Snapshot
from termsift.training.features.whole_words import whole_words

# A batch of texts ends early at this many tokens. The limit grows with a large batch size.
_MIN_BATCH_TOKENS, _BATCH_TOKENS_PER_TEXT = 1200, 60
_WORDS_IN_PLACE_OF_A_TEXT = 5
_QUOTING_TOKENS = 7  # around each string
# Texts that got no label stay the most uncertain, so up to this many more are ranked, to skip those.
_MAX_PASSED_OVER = 500
_WORDS_FOR_A_TEXT, _MAX_WORDS = 40, 8000
# The numbers of texts in which words are counted, and among which examples are sought.
_SAMPLE, _EXAMPLE_SAMPLE = 20_000, 5000
# A person's random texts are asked too, to score the language model: up to this number, and share of a run.
_MAX_SCORED, _SCORED_SHARE = 200, 0.25


class Schedule:
    """The questions for one model in a run of up to `n` texts, which is new or else `resumed`.

    `n_texts` is how many there are still to ask, at most.
    """

    def __init__(
        self, learner: ActiveLearner, model: str, n: int, resumed: Run | None, batch_size: int
    ) -> None:
        self._batch_size = batch_size
        self._batch_tokens = max(_MIN_BATCH_TOKENS, _BATCH_TOKENS_PER_TEXT * batch_size)
        self._learner = learner
        self._store = learner.store
        self._resumed = resumed
        self._n_words = min(_WORDS_FOR_A_TEXT * n, _MAX_WORDS)
        snapshot = self._store.now()
        n_asked = resumed.texts if resumed else 0
        n_left = max(n - n_asked, 0)

        answers = [one for one in read_answers(self._store) if one.model == model]
        settled = {one.about for one in answers if self._is_settled(one, snapshot)}
        failed = {one.about for one in answers if one.outcome not in ("labelled", "none")} - settled
        self._asked = settled | failed
        unlabelled = set(np.flatnonzero(snapshot.is_present & ~snapshot.is_complete).tolist())
        self._to_retry = sorted(failed & unlabelled)

        random_ids = snapshot.random_ids[:_MAX_SCORED].tolist()
        unscored = [text_id for text_id in random_ids if text_id not in settled]
        self._to_score = unscored[: int(_SCORED_SHARE * n_left)]
        self.n_texts = min(n_left, len(unlabelled - settled) + len(self._to_score))

        is_fully_labelled = snapshot.where(
            lambda annotation: annotation.is_by_person and not annotation.unknown_tags
        )
        self._example_ids = snapshot.latest_first(is_fully_labelled & ~snapshot.is_random)[:_EXAMPLE_SAMPLE]

    @cached_property
    def words(self) -> list[str]:
        """The commonest words, less those that are banned or that any model has sorted."""
        snapshot, settings = self._store.now(), self._learner.settings
        answers = read_answers(self._store, of_words=True)
        done = {one.about for one in answers if self._is_settled(one, snapshot)}
        words, counts = whole_words(self._sample, settings.rules, least=2)
        order = np.argsort(-counts.getnnz(axis=0), kind="stable")
        commonest = order[~settings.rules_out(words)[order]][: self._n_words]
        return [words[at] for at in commonest if words[at] not in done]

    def word_batches(self) -> list[Batch]:
        size = _WORDS_IN_PLACE_OF_A_TEXT * self._batch_size
        starts = range(0, len(self.words), size)
        return [Batch(self.words[start : start + size], is_words=True) for start in starts]

    def next_round(self, n: int) -> list[Batch]:
        """Batches of up to `n` texts: rows to score on, then new texts, and last any that once failed."""
        snapshot = self._store.now()
        held = self._asked | set(np.flatnonzero(snapshot.is_model_labelled).tolist())
        n_passed_over = min(int(is_open(snapshot)[list(held)].sum()), _MAX_PASSED_OVER)
        if (plan := self._learner.refresh(n + n_passed_over, exactly=True)) is None:
            return []
        ids = _pop(self._to_score, n)
        ids += [question.text_id for question in self._learner.questions(n - len(ids), held=held)]
        ids += _pop(self._to_retry, n - len(ids))
        self._asked.update(ids)

        texts = self._store.texts(ids)
        strings = list(texts.values())
        text_ids = list(texts)
        neighbours = self._neighbours(strings, plan.fit.vectors, snapshot)
        return [Batch(strings[rows], text_ids[rows], neighbours[rows]) for rows in self._batch_rows(strings)]

    def estimate(self, task: Task) -> tuple[str, int]:
        """A description of what the run would send, and about how many tokens it would use."""
        n_texts, n_words = self.n_texts, len(self.words)
        n_examples = min(len(self._example_ids), MAX_EXAMPLES * n_texts)
        text_tokens = np.mean(list(map(_prompt_tokens, self._sample)))
        calls_per_text = np.clip(text_tokens / self._batch_tokens, 1 / self._batch_size, 1)
        n_text_calls = np.ceil(n_texts * calls_per_text)
        instruction_tokens = labelling_prompt(task, Batch([])).estimate_tokens()
        example_tokens = min(min(n_examples, MAX_EXAMPLES) * text_tokens, EXAMPLE_TOKENS)
        n_tokens = (
            (n_text_calls + len(self.word_batches())) * instruction_tokens
            + n_text_calls * example_tokens
            + n_texts * text_tokens
            + sum(map(_prompt_tokens, self.words))
            + reply_tokens(task, n_texts + n_words // 3)  # Most words have no class.
        )
        texts = f"{counted(n_texts, 'text')}, up to {counted(n_examples, 'labelled example')}"
        return f"{texts}, {counted(n_words, 'word')} and the classes", int(n_tokens)

    def _batch_rows(self, texts: list[str]) -> Iterator[slice]:
        """The rows of each batch, which is limited in its number of texts and of tokens."""
        start, n_tokens = 0, 0
        for row, text in enumerate(texts):
            is_full = row - start == self._batch_size or n_tokens + _prompt_tokens(text) > self._batch_tokens
            if is_full and row > start:
                yield slice(start, row)
                start, n_tokens = row, 0
            n_tokens += _prompt_tokens(text)
        if texts:
            yield slice(start, None)

    def _is_settled(self, answer: StoredAnswer, snapshot: Snapshot) -> bool:
        """Whether there is no need to ask again. A fault waits for a new run, and "none" for a new class."""
        if self._resumed and answer.run == self._resumed.number:
            return True
        if answer.outcome == "labelled":
            return answer.classes == "[]" or bool(answer.names(snapshot.classes))
        return answer.outcome == "none" and answer.action > snapshot.classes.beginnings[-1]

    @cached_property
    def _sample(self) -> list[str]:
        texts = self._store.texts(self._store.now().order[:_SAMPLE])
        return [text[:MOST_CHARACTERS] for text in texts.values()]

    def _neighbours(self, texts: list[str], vectors: TextVectors, snapshot: Snapshot) -> list[list[Example]]:
        """For each text, the nearest that a person has labelled. Random texts, which score, are left out."""
        is_example = snapshot.is_by_person & ~snapshot.is_random
        rows = np.flatnonzero(np.isin(vectors.ids, self._example_ids[is_example[self._example_ids]]))
        if not (len(rows) and texts):
            return [[] for _ in texts]
        examples = []
        for row in rows.tolist():
            names = list(map(str, snapshot.annotation(vectors.ids[row]).classes))
            label = names if snapshot.has_tags else names[0]
            examples.append(Example(vectors.texts[row][:EXAMPLE_CHARACTERS], label))
        cosines = vectors.of([text[:MOST_CHARACTERS] for text in texts]) @ vectors.matrix[rows].T
        nearest = np.argsort(-cosines.toarray(), axis=1, kind="stable")[:, :MAX_EXAMPLES]
        return [[examples[at] for at in own] for own in nearest.tolist()]


def _prompt_tokens(text: str) -> int:
    """About how many tokens a text adds to a prompt."""
    return count_tokens(text[:TEXT_CHARACTERS]) + _QUOTING_TOKENS


def _pop(ids: list[int], n: int) -> list[int]:
    """The first `n`, which are taken off the list."""
    first = ids[:n]
    del ids[:n]
    return first
