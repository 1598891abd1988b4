"""Open the client that the user means, and ask it about many batches."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeAlias

from termsift.core.errors import TermsiftError
from termsift.core.threads import start_thread
from termsift.data.cells import encodable
from termsift.labelling.llm.function import FunctionClient
from termsift.labelling.llm.options import ClientOptions
from termsift.labelling.llm.task import Batch, Reply, Task

if TYPE_CHECKING:
    from termsift.labelling.llm.server import ServerClient

Client: TypeAlias = "FunctionClient | ServerClient"

_MODULES_OF_THE_EXTRA = ("httpx2", "json_repair", "socksio")


def open_client(llm: Any, url: str | None, options: ClientOptions) -> Client:
    """The client for a function, or for a model's name and its server. Nothing is called yet."""
    if callable(llm):
        if url is not None or options != ClientOptions(batch_size=options.batch_size):
            raise TermsiftError(
                "A function makes its own calls, so it takes no `url=`, `extra_body=`, `concurrency=` "
                "or `timeout=`."
            )
        return FunctionClient(llm, options.batch_size)
    if not isinstance(llm, str) or not llm.strip():
        raise TermsiftError(f"`llm=` is the name of a model, or a function; got {llm!r}.")
    if not url:
        raise TermsiftError(
            "A language model needs the address of its server, and there is no default. "
            'For Ollama on this machine, use `url="http://localhost:11434/v1"`.'
        )
    if not all(map(find_spec, _MODULES_OF_THE_EXTRA)):
        raise TermsiftError(
            "A language model by name needs the extra 'llm'. "
            'In termsift\'s folder, run: pip install ".[llm]"'
        )
    from termsift.labelling.llm.server import ServerClient

    return ServerClient(encodable(llm.strip()), url, options)


def ask_batches(
    client: Client, task: Task, batches: Iterable[Batch], should_stop: Callable[[], bool] = lambda: False
) -> Iterator[Reply]:
    """The reply for each batch, in the order of their arrival.

    After an error, or once `should_stop` is true, no new call starts. The calls in flight have been paid
    for, so their replies still come, and only then is the error raised.
    """
    waiting = deque(batches)
    if client.options.concurrency == 1:
        while waiting and not should_stop():
            yield client.ask(task, waiting.popleft())
        return

    results = SimpleQueue[Reply | Exception]()
    errors: list[Exception] = []
    n_in_flight = 0

    def call(batch: Batch) -> None:
        try:
            results.put(client.ask(task, batch))
        except Exception as error:
            results.put(error)

    while True:
        while waiting and n_in_flight < client.options.concurrency and not errors and not should_stop():
            start_thread(call, waiting.popleft())  # An executor's threads would hold up Ctrl-C.
            n_in_flight += 1
        if not n_in_flight:
            break
        result = results.get()
        n_in_flight -= 1
        if isinstance(result, Exception):
            errors.append(result)
        else:
            yield result
    if errors:
        raise errors[0]
