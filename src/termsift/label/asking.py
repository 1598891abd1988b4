"""A run of asking a language model: about texts, in rounds as a person is asked, and then about words."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.label.answerers import Answerer, Reply, ServerAnswerer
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
from termsift.label.runs import Recorded, Run, note_run, read_answers, read_runs, record, start_run
from termsift.label.standing import Labeller, Standing
from termsift.learn.whole_words import whole_words

_TEXTS_IN_A_CALL, _TOKENS_IN_A_CALL, _WORDS_IN_A_CALL = 20, 1200, 100
_QUOTING_TOKENS = 7  # around each string
# The fit is renewed after so many texts, or after a fifth of all so far.
_ROUND = 80
# Texts that got no label stay the most doubtful, so the plan has room for up to so many of them.
_MOST_PASSED_OVER = 500
_WORDS_FOR_A_TEXT, _MOST_WORDS = 40, 8000
# Words are counted in so many texts, and examples are sought among so many.
_SAMPLE, _EXAMPLE_SAMPLE = 20_000, 5000
# So many of a person's random rows are asked too, to score the language model, or else this share of a run.
_MOST_SCORED, _SCORED_SHARE = 200, 0.25
# A run is given up once this many full calls in a row have brought nothing.
_MOST_FAILURES = 3
# This share of the labels in one class is pointed out, once there are so many.
_LOPSIDED, _ENOUGH_TO_TELL = 0.9, 20


class Asking:
    """A new run of up to `n` texts, or the rest of this model's last run if that was stopped."""

    def __init__(self, learner: Learner, answerer: Answerer, n: int) -> None:
        self._learner, self._store, self._answerer = learner, learner.store, answerer
        standing = self._store.now()
        if len(standing.classes.names) < (1 if standing.has_tags else 2) or not len(standing.order):
            raise TermsiftError(f"To be labelled, {self._store.name} needs texts, and at least two classes.")
        self._task = Task(standing.classes, standing.has_tags)
        last = next((run for run in reversed(read_runs(self._store)) if run.model == answerer.name), None)
        resumed = last if last and not last.is_finished else None
        self._labeller = Labeller("model", answerer.name, str(resumed.number) if resumed else "")
        self._n_texts, self._n_tokens = (resumed.texts, resumed.tokens or 0) if resumed else (0, 0)
        self._labels, self._failures, self._has_said = Counter[tuple[int, ...]](), 0.0, False

        answers = [one for one in read_answers(self._store) if one.model == answerer.name]
        settled = {one.about for one in answers if self._is_settled(one, standing)}
        self._asked = settled | {one.about for one in answers if one.outcome not in ("labelled", "none")}
        is_unlabelled = standing.is_present & ~standing.is_labelled
        self._to_retry = [one for one in sorted(self._asked - settled) if is_unlabelled[one]]
        drawn = standing.order[standing.is_random[standing.order]][:_MOST_SCORED].tolist()
        self._to_score = [one for one in drawn if one not in self._asked]
        self._to_score = self._to_score[: int(_SCORED_SHARE * max(n - self._n_texts, 0))]
        n_fresh = np.isin(np.flatnonzero(is_unlabelled), list(self._asked), invert=True).sum()
        self._n = min(n, self._n_texts + int(n_fresh) + len(self._to_score) + len(self._to_retry))
        self._n_words = min(_WORDS_FOR_A_TEXT * n, _MOST_WORDS)
        is_whole = standing.where(lambda verdict: verdict.is_by_person and not verdict.unknown_tags)
        self._example_ids = standing.latest_first(is_whole & ~standing.is_random)[:_EXAMPLE_SAMPLE]

    def run(self, yes: bool) -> Run:
        """Ask all that is left to ask, and return the record of the whole run."""
        tokens = self._connect(yes)
        if self._labeller.run:
            progress.note(f"Going on with run {self._labeller.run}, after {counted(self._n_texts, 'text')}.")
        else:
            self._labeller = start_run(self._store, self._answerer.name)
        if tokens:
            note_run(self._store, self._labeller, tokens=tokens)
        try:
            self._label_texts()
            self._sort_words()
        except TermsiftError as error:
            raise TermsiftError(
                f"{error} The answers so far are kept: ask again to go on from there."
            ) from None
        # A run that has failed from its start has nothing to go on from.
        if not self._answerer.is_stopping or not self._record().labelled:
            note_run(self._store, self._labeller, is_finished=True)
        return self._record()

    def _record(self) -> Run:
        run = next((one for one in read_runs(self._store) if str(one.number) == self._labeller.run), None)
        if run is None:
            raise TermsiftError(f"Run {self._labeller.run} has been discarded.")
        return run

    def _is_settled(self, answer: Recorded, standing: Standing) -> bool:
        """Whether there is no need to ask again. A fault waits for a new run, and "none" for a new class."""
        if str(answer.run) == self._labeller.run:
            return True
        if answer.outcome == "labelled":
            return answer.classes == "[]" or bool(answer.names(standing.classes))
        return answer.outcome == "none" and answer.action > standing.classes.beginnings[-1]

    @cached_property
    def _sample(self) -> list[str]:
        texts = self._store.texts(self._store.now().order[:_SAMPLE])
        return [text[:MOST_CHARACTERS] for text in texts.values()]

    @cached_property
    def _words(self) -> list[str]:
        standing = self._store.now()
        done = {
            one.about for one in read_answers(self._store, of_words=True) if self._is_settled(one, standing)
        }
        settings = self._learner.settings
        words, counts = whole_words(self._sample, settings.rules, least=2)
        order = np.argsort(-counts.getnnz(axis=0), kind="stable")
        commonest = order[~settings.rules_out(words)[order]][: self._n_words]
        return [words[at] for at in commonest if words[at] not in done]

    def _connect(self, yes: bool) -> tuple[int, int] | None:
        """Get consent and try the server, if there is one and anything to ask it. Returns the tokens used."""
        n_texts = max(self._n - self._n_texts, 0)
        if not isinstance(self._answerer, ServerAnswerer) or not (n_texts or self._words):
            return None
        task, chat, n_words = self._task, self._answerer.chat, len(self._words)
        trial = task.messages(Query(["Hello"], [0]))
        size = float(np.mean([_size_of(text) for text in self._sample]))
        n_calls = int(np.ceil(n_texts * min(max(size / _TOKENS_IN_A_CALL, 1 / _TEXTS_IN_A_CALL), 1)))
        # Halves of a rejected call take examples of their own, so only the texts bound their number.
        n_examples = min(len(self._example_ids), MOST_EXAMPLES * n_texts)
        n_tokens = (
            (1 + n_calls + -(-n_words // _WORDS_IN_A_CALL)) * count_tokens(trial[0]["content"])
            + n_calls * min(min(n_examples, MOST_EXAMPLES) * size, EXAMPLE_TOKENS)
            + n_texts * size
            + sum(map(_size_of, self._words))
            + task.reply_tokens(n_texts + n_words // 3)  # Most words have no class.
        )
        what = f"{counted(n_texts, 'text')}, up to {counted(n_examples, 'labelled example')}"
        chat.get_consent(f"{what}, {counted(n_words, 'word')} and the classes", int(n_tokens), yes)
        return chat.try_out(trial, task.schema()).tokens

    def _label_texts(self) -> None:
        while self._n_texts < self._n and not self._answerer.is_stopping:
            self._show("texts", self._n_texts, self._n)
            with progress.silenced():
                queries = self._next_queries(min(max(_ROUND, self._n_texts // 5), self._n - self._n_texts))
            if not queries:
                break
            for reply in self._replies(queries):
                self._n_texts += len(reply.answers)
                self._labels.update(one.classes for one in reply.answers if one.outcome == "labelled")
                self._show("texts", self._n_texts, self._n)
        self._warn_if_lopsided()

    def _sort_words(self) -> None:
        words, n_done = [] if self._answerer.is_stopping else self._words, 0
        starts = range(0, len(words), _WORDS_IN_A_CALL)
        for reply in self._replies([Query(words[start : start + _WORDS_IN_A_CALL]) for start in starts]):
            self._show("words", n_done := n_done + len(reply.answers), len(words))

    def _replies(self, queries: list[Query]) -> Iterator[Reply]:
        """Each reply, once it is stored."""
        for reply in self._answerer.replies(self._task, queries):
            record(self._store, self._labeller, self._task, reply)
            self._n_tokens += sum(reply.tokens or ())
            if reply.said and not self._has_said:
                self._has_said = True
                progress.warn(f"A call brought no label. {reply.said}")
            is_useless = all(answer.is_fault for answer in reply.answers)
            self._failures = is_useless * (self._failures + min(len(reply.answers) / _TEXTS_IN_A_CALL, 1))
            if self._failures >= _MOST_FAILURES and not self._answerer.is_stopping:
                self._answerer.is_stopping = True
                progress.warn(f"Stopped early, since {self._answerer.name} keeps giving no usable answer.")
            yield reply

    def _next_queries(self, n: int) -> list[Query]:
        """The calls of one round: for rows to score on, then new texts, and last those that once failed."""
        standing = self._store.now()
        ids = _pop(self._to_score, n)
        held = self._asked | set(np.flatnonzero(standing.is_labelled & ~standing.is_by_person).tolist())
        n_passed_over = min(int(is_open(standing)[list(held)].sum()), _MOST_PASSED_OVER)
        if (plan := self._learner.refresh(n + n_passed_over, exactly=True)) is None:
            return []
        ids += [question.text_id for question in self._learner.questions(n - len(ids), held=held)]
        ids += _pop(self._to_retry, n - len(ids))
        self._asked.update(ids)

        texts, queries, room = self._store.texts(ids), list[Query](), 0
        neighbours = self._neighbours(list(texts.values()), plan.fit.vectors, standing)
        for (text_id, text), nearest in zip(texts.items(), neighbours, strict=True):
            if (room := room - _size_of(text)) < 0 or len(queries[-1].ids) == _TEXTS_IN_A_CALL:
                queries.append(Query([], [], []))
                room = _TOKENS_IN_A_CALL - _size_of(text)
            strings, own_ids, own_neighbours = queries[-1]
            queries[-1] = Query([*strings, text], [*own_ids, text_id], [*own_neighbours, nearest])
        return queries

    def _neighbours(self, texts: list[str], vectors: TextVectors, standing: Standing) -> list[list[Example]]:
        """For each text, the nearest that a person has labelled. A row that scores is never among them."""
        is_example = standing.is_by_person & ~standing.is_random
        rows = np.flatnonzero(np.isin(vectors.ids, self._example_ids[is_example[self._example_ids]]))
        if not (len(rows) and texts and isinstance(self._answerer, ServerAnswerer)):
            return [[] for _ in texts]
        examples = []
        for row in rows.tolist():
            names = list(map(str, standing.classes_in(standing.verdict(vectors.ids[row]))))
            examples.append(
                Example(vectors.texts[row][:EXAMPLE_CHARACTERS], names if standing.has_tags else names[0])
            )
        cosines = vectors.of([text[:MOST_CHARACTERS] for text in texts]) @ vectors.matrix[rows].T
        nearest = np.argsort(-cosines.toarray(), axis=1, kind="stable")[:, :MOST_EXAMPLES]
        return [[examples[at] for at in own] for own in nearest.tolist()]

    def _show(self, what: str, done: int, total: int) -> None:
        if self._n_tokens:
            progress.annotate(counted(self._n_tokens, "token"))
        progress.advance(f"Asking about {what}", done, total)

    def _warn_if_lopsided(self) -> None:
        for classes, n in self._labels.most_common(1):
            if classes and n >= max(_LOPSIDED * self._labels.total(), _ENOUGH_TO_TELL):
                names = " and ".join(repr(self._task.names[number]) for number in classes)
                progress.warn(
                    f"{self._answerer.name} gave {names} to nearly every text: {n:,} of "
                    f"{self._labels.total():,}. Unless that is right, discard the run, and describe the "
                    "classes or try a larger model."
                )


def _size_of(text: str) -> int:
    return count_tokens(text[:TEXT_CHARACTERS]) + _QUOTING_TOKENS


def _pop(ids: list[int], n: int) -> list[int]:
    """The first `n`, which are taken off the list."""
    first = ids[:n]
    del ids[:n]
    return first
