"""Who answers a query: a model on a server, or a function that stands in for one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.cells import encodable
from termsift.label.prompts import Judgement, Query, Task

if TYPE_CHECKING:
    from termsift.label.chat import Chat

_AT_ONCE = 4
# A server can keep a call alive for ever by sending a byte now and then.
_LONGEST_SILENCE = 900


class Reply(NamedTuple):
    query: Query
    answers: list[Judgement]  # beside the query's strings
    tokens: tuple[int, int] | None = None  # sent and received
    said: str = ""  # what the server said, if that was of no use


class FunctionAnswerer:
    """A function from a list of strings to their labels. It is called from one thread, the caller's."""

    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self._function, self.name = function, str(getattr(function, "__name__", type(function).__name__))
        self.is_stopping = False

    def close(self) -> None:
        """There is no connection to close."""

    def replies(self, task: Task, queries: Iterable[Query]) -> Iterator[Reply]:
        for query in queries:
            if self.is_stopping:
                return
            given = self._function(list(query.strings))
            is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
            if len(labels := list(given) if is_list else []) != len(query.strings):
                got = counted(len(labels), "label") if is_list else f"a {type(given).__name__}"
                raise TermsiftError(
                    f"{self.name} must give a list with a label, or None, for each string. For "
                    f"{len(query.strings)} it gave {got}."
                )
            lacking = Judgement("none" if query.of_words else "unanswered")
            # Where a label is missing, pandas gives NaN.
            is_lacking = [one is None or (isinstance(one, float) and one != one) for one in labels]
            pairs = zip(labels, is_lacking, strict=True)
            yield Reply(query, [lacking if lacks else task.checked(one, query) for one, lacks in pairs])


class ServerAnswerer:
    """Makes several calls at a time. Once `is_stopping` is set, it only waits for those in flight."""

    def __init__(self, chat: "Chat") -> None:
        self.chat, self.name, self.is_stopping = chat, chat.model, False

    def close(self) -> None:
        self.chat.close()

    def replies(self, task: Task, queries: Iterable[Query]) -> Iterator[Reply]:
        """Each reply as it comes. An error is raised after the replies that were in flight beside it.

        A query that the server rejects, as a content filter does for one text, is asked again in halves.
        """
        waiting, done, n_flying = deque(queries), SimpleQueue[Reply | list[Query] | Exception](), 0
        failure: Exception | None = None

        def call(query: Query) -> None:
            try:
                done.put(self._answer(task, query))
            except Exception as error:
                done.put(error)

        while True:
            while waiting and n_flying < _AT_ONCE and not (failure or self.is_stopping):
                # Unlike an executor's threads, these do not hold up Ctrl-C.
                Thread(target=call, args=[waiting.popleft()], daemon=True).start()
                n_flying += 1
            if not n_flying:
                break
            try:
                result, n_flying = done.get(timeout=_LONGEST_SILENCE), n_flying - 1
            except Empty:
                raise TermsiftError(f"{self.chat.host} did not answer in time.") from None
            if isinstance(result, Reply):
                yield result
            elif isinstance(result, Exception):
                failure = failure or result
            else:
                waiting.extendleft(result)
        if failure:
            raise failure

    def _answer(self, task: Task, query: Query) -> Reply | list[Query]:
        from termsift.label.chat import RejectedError

        n = len(query.strings)
        try:
            content, fault, tokens = self.chat.complete(
                task.messages(query), task.schema(), task.reply_tokens(n)
            )
        except RejectedError as error:
            return query.smaller() or Reply(query, [Judgement("refused")], said=str(error))
        answers = [Judgement(fault)] * n if fault else task.read(content, query)
        is_useless = all(answer.is_fault for answer in answers)
        said = f"{self.chat.host} answered: {self.chat.shown(content) or 'nothing'}" if is_useless else ""
        return Reply(query, answers, tokens, said)


Answerer = FunctionAnswerer | ServerAnswerer


def open_answerer(llm: Any, url: str | None) -> Answerer:
    """The answerer that the user means. Nothing is called yet."""
    if callable(llm):
        if url is not None:
            raise TermsiftError("A function makes its own calls, so it takes no `url=`.")
        return FunctionAnswerer(llm)
    if not isinstance(llm, str) or not llm.strip():
        raise TermsiftError(f"`llm=` is the name of a model, or a function; got {llm!r}.")
    if not url:
        raise TermsiftError(
            "A language model needs the address of its server, and there is no default. "
            'For Ollama on this machine, use `url="http://localhost:11434/v1"`.'
        )
    if not find_spec("openai"):
        raise TermsiftError(
            "A language model by name needs openai, from the extra 'llm'. "
            'In termsift\'s folder, run: pip install ".[llm]"'
        )
    from termsift.label.chat import Chat

    return ServerAnswerer(Chat(encodable(llm.strip()), url))
