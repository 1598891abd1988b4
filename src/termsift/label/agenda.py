"""What a run still has to ask: its texts, in rounds as a person is asked, their examples, and its words."""

from functools import cached_property

import numpy as np

from termsift.core.wording import counted
from termsift.label.choosing import is_open
from termsift.label.learner import Learner
from termsift.label.prompts import (
    EXAMPLE_CHARACTERS,
    EXAMPLE_TOKENS,
    MOST_EXAMPLES,
    TEXT_CHARACTERS,
    Example,
    Query,
    Task,
    count_tokens,
)
from termsift.label.quick_fit import MOST_CHARACTERS, TextVectors
from termsift.label.runs import Recorded, Run, read_answers
from termsift.label.standing import Standing
from termsift.learn.whole_words import whole_words

TEXTS_IN_A_CALL, _TOKENS_IN_A_CALL, _WORDS_IN_A_CALL = 20, 1200, 100
_QUOTING_TOKENS = 7  # around each string
# Texts that got no label stay the most doubtful, so the plan has room for up to so many of them.
_MOST_PASSED_OVER = 500
_WORDS_FOR_A_TEXT, _MOST_WORDS = 40, 8000
# Words are counted in so many texts, and examples are sought among so many.
_SAMPLE, _EXAMPLE_SAMPLE = 20_000, 5000
# To score the language model, so many of a person's random rows are asked too, as up to this share of a run.
_MOST_SCORED, _SCORED_SHARE = 200, 0.25


class Agenda:
    """The questions for one model in a run of up to `n` texts, which is new or else `resumed`.

    `n_texts` is how many there are still to ask, at most.
    """

    def __init__(self, learner: Learner, model: str, n: int, resumed: Run | None) -> None:
        self._learner, self._store, self._resumed = learner, learner.store, resumed
        self._n_words = min(_WORDS_FOR_A_TEXT * n, _MOST_WORDS)
        standing, n_left = self._store.now(), max(n - (resumed.texts if resumed else 0), 0)

        answers = [one for one in read_answers(self._store) if one.model == model]
        settled = {one.about for one in answers if self._is_settled(one, standing)}
        failed = {one.about for one in answers if one.outcome not in ("labelled", "none")} - settled
        self._asked = settled | failed
        unlabelled = set(np.flatnonzero(standing.is_present & ~standing.is_labelled).tolist())
        self._to_retry = sorted(failed & unlabelled)
        drawn = standing.order[standing.is_random[standing.order]][:_MOST_SCORED].tolist()
        self._to_score = [one for one in drawn if one not in settled][: int(_SCORED_SHARE * n_left)]
        self.n_texts = min(n_left, len(unlabelled - settled) + len(self._to_score))

        is_whole = standing.where(lambda verdict: verdict.is_by_person and not verdict.unknown_tags)
        self._example_ids = standing.latest_first(is_whole & ~standing.is_random)[:_EXAMPLE_SAMPLE]

    @cached_property
    def words(self) -> list[str]:
        """The commonest words, less those that are banned or that any model has sorted."""
        standing, settings = self._store.now(), self._learner.settings
        answers = read_answers(self._store, of_words=True)
        done = {one.about for one in answers if self._is_settled(one, standing)}
        words, counts = whole_words(self._sample, settings.rules, least=2)
        order = np.argsort(-counts.getnnz(axis=0), kind="stable")
        commonest = order[~settings.rules_out(words)[order]][: self._n_words]
        return [words[at] for at in commonest if words[at] not in done]

    def word_queries(self) -> list[Query]:
        starts = range(0, len(self.words), _WORDS_IN_A_CALL)
        return [Query(self.words[start : start + _WORDS_IN_A_CALL]) for start in starts]

    def next_round(self, n: int) -> list[Query]:
        """The calls for up to `n` texts: rows to score on, then new texts, and last any that once failed."""
        standing = self._store.now()
        held = self._asked | set(np.flatnonzero(standing.is_model_labelled).tolist())
        n_passed_over = min(int(is_open(standing)[list(held)].sum()), _MOST_PASSED_OVER)
        if (plan := self._learner.refresh(n + n_passed_over, exactly=True)) is None:
            return []
        ids = _pop(self._to_score, n)
        ids += [question.text_id for question in self._learner.questions(n - len(ids), held=held)]
        ids += _pop(self._to_retry, n - len(ids))
        self._asked.update(ids)

        texts, queries, room = self._store.texts(ids), list[Query](), 0
        neighbours = self._neighbours(list(texts.values()), plan.fit.vectors, standing)
        for (text_id, text), nearest in zip(texts.items(), neighbours, strict=True):
            if (room := room - _size_of(text)) < 0 or len(queries[-1].ids) == TEXTS_IN_A_CALL:
                queries.append(Query([], [], []))
                room = _TOKENS_IN_A_CALL - _size_of(text)
            strings, own_ids, own_neighbours = queries[-1]
            queries[-1] = Query([*strings, text], [*own_ids, text_id], [*own_neighbours, nearest])
        return queries

    def estimate(self, task: Task) -> tuple[str, int]:
        """What the run would send, in words, and about how many tokens it would use."""
        n_texts, n_words = self.n_texts, len(self.words)
        n_examples = min(len(self._example_ids), MOST_EXAMPLES * n_texts)
        size = np.mean(list(map(_size_of, self._sample)))
        n_calls = np.ceil(n_texts * np.clip(size / _TOKENS_IN_A_CALL, 1 / TEXTS_IN_A_CALL, 1))
        instructions = count_tokens(task.messages(Query([""], [0]))[0]["content"])
        n_tokens = (
            (n_calls + len(self.word_queries())) * instructions
            + n_calls * min(min(n_examples, MOST_EXAMPLES) * size, EXAMPLE_TOKENS)
            + n_texts * size
            + sum(map(_size_of, self.words))
            + task.reply_tokens(n_texts + n_words // 3)  # Most words have no class.
        )
        texts = f"{counted(n_texts, 'text')}, up to {counted(n_examples, 'labelled example')}"
        return f"{texts}, {counted(n_words, 'word')} and the classes", int(n_tokens)

    def _is_settled(self, answer: Recorded, standing: Standing) -> bool:
        """Whether there is no need to ask again. A fault waits for a new run, and "none" for a new class."""
        if self._resumed and answer.run == self._resumed.number:
            return True
        if answer.outcome == "labelled":
            return answer.classes == "[]" or bool(answer.names(standing.classes))
        return answer.outcome == "none" and answer.action > standing.classes.beginnings[-1]

    @cached_property
    def _sample(self) -> list[str]:
        texts = self._store.texts(self._store.now().order[:_SAMPLE])
        return [text[:MOST_CHARACTERS] for text in texts.values()]

    def _neighbours(self, texts: list[str], vectors: TextVectors, standing: Standing) -> list[list[Example]]:
        """For each text, the nearest that a person has labelled. A row that scores is never among them."""
        is_example = standing.is_by_person & ~standing.is_random
        rows = np.flatnonzero(np.isin(vectors.ids, self._example_ids[is_example[self._example_ids]]))
        if not (len(rows) and texts):
            return [[] for _ in texts]
        examples = []
        for row in rows.tolist():
            names = list(map(str, standing.verdict(vectors.ids[row]).classes))
            label = names if standing.has_tags else names[0]
            examples.append(Example(vectors.texts[row][:EXAMPLE_CHARACTERS], label))
        cosines = vectors.of([text[:MOST_CHARACTERS] for text in texts]) @ vectors.matrix[rows].T
        nearest = np.argsort(-cosines.toarray(), axis=1, kind="stable")[:, :MOST_EXAMPLES]
        return [[examples[at] for at in own] for own in nearest.tolist()]


def _size_of(text: str) -> int:
    return count_tokens(text[:TEXT_CHARACTERS]) + _QUOTING_TOKENS


def _pop(ids: list[int], n: int) -> list[int]:
    """The first `n`, which are taken off the list."""
    first = ids[:n]
    del ids[:n]
    return first
