"""The options that say which language model to call, and how."""

import json
from dataclasses import dataclass, fields
from typing import Annotated, Any

from termsift.cli.arguments import flag, option
from termsift.cli.help import Section
from termsift.core.errors import TermsiftError
from termsift.core.wording import option_of


@dataclass(frozen=True)
class LanguageModelOptions:
    """Every option here, and in a subclass, is refused unless --llm is given too."""

    llm: Annotated[
        str | None,
        option("MODEL", "The language model's name on its server.", section=Section.LANGUAGE_MODEL),
    ] = None
    llm_url: Annotated[
        str | None,
        option(
            "URL",
            "An OpenAI-compatible server, such as http://localhost:11434/v1. Its key is TERMSIFT_LLM_KEY.",
            section=Section.LANGUAGE_MODEL,
        ),
    ] = None
    yes: Annotated[
        bool,
        flag("Send texts to another machine without asking first.", "--yes", section=Section.LANGUAGE_MODEL),
    ] = False
    extra_body: Annotated[
        str | None,
        option(
            "JSON",
            'Fields to add to each request, such as {"enable_thinking": false}.',
            section=Section.SERVER_CALLS,
        ),
    ] = None
    concurrency: Annotated[
        int | None,
        option("N", "How many calls to make at once (default: 4).", section=Section.SERVER_CALLS, min=1),
    ] = None
    batch_size: Annotated[
        int | None,
        option("N", "The most texts in one call (default: 20).", section=Section.SERVER_CALLS, min=1),
    ] = None
    timeout: Annotated[
        float | None,
        option("SECONDS", "How long to wait for one reply (default: 300).", section=Section.SERVER_CALLS),
    ] = None

    def __post_init__(self) -> None:
        given = [field.name for field in fields(self) if getattr(self, field.name) is not field.default]
        if given and self.llm is None:
            raise TermsiftError(f"{option_of(given[0])} is for a language model. Name it with --llm.")

    def client_keywords(self) -> dict[str, Any]:
        """The library's keywords that say how to call the server, where they were given."""
        keywords = {
            "extra_body": None if self.extra_body is None else _parse_extra_body(self.extra_body),
            "concurrency": self.concurrency,
            "batch_size": self.batch_size,
            "timeout": self.timeout,
        }
        return {name: value for name, value in keywords.items() if value is not None}


def _parse_extra_body(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise TermsiftError(
            f"""--extra-body is not JSON ({error}). Write it as in '{{"enable_thinking": false}}'."""
        ) from None
