"""What the two JSON APIs share, that of a model and that of a cascade: the token, requests and replies."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from termsift.core.errors import TermsiftError
from termsift.core.hosts import is_loopback
from termsift.core.limits import MAX_ANSWER_VALUES, MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS
from termsift.core.results import TableResult
from termsift.core.version import __version__
from termsift.web import running
from termsift.web.guard import Guard

TOKEN_VARIABLE = "TERMSIFT_TOKEN"
# Up to this size, a request takes less time to parse than to hand to a thread and back.
SMALL_BYTES = 4_000

Rows = list[dict[str, Any]]


class TextsRequest(BaseModel):
    """Texts to label."""

    model_config = ConfigDict(strict=True, extra="forbid")

    texts: list[str | None] = Field(
        max_length=MAX_REQUEST_TEXTS, fail_fast=True, description="A null is an empty text."
    )


class Refusal(BaseModel):
    detail: str


Body = TypeVar("Body", bound=TextsRequest)

_REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin is not this server's.",
    413: f"The body is over {MAX_REQUEST_BYTES >> 20} MiB, or the answer over {MAX_ANSWER_VALUES:,} values.",
    422: "A member of the body is missing, unknown or wrong.",
}


def token_for(host: str) -> str | None:
    """The token that clients must send. Only a server on loopback may have none."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", token):
        raise TermsiftError(f"{TOKEN_VARIABLE} must be ASCII with no spaces, so that a header can carry it.")
    if not (token or is_loopback(host)):
        raise TermsiftError(
            f"Other machines could reach {host!r}, so it needs a token. Set {TOKEN_VARIABLE} to a long "
            "random string, which clients then send as `Authorization: Bearer TOKEN`."
        )
    return token or None


def new_app() -> FastAPI:
    """An application with no routes yet."""
    # FastAPI's pages of documentation load their scripts from a CDN.
    return FastAPI(
        title="termsift", version=__version__, docs_url=None, redoc_url=None, telemetry=running.NO_TELEMETRY
    )


def guarded(app: FastAPI, token: str | None) -> Guard:
    """The application behind its guard."""
    # A token keeps websites out by itself, and a proxy passes on a Host that is not this machine's.
    return Guard(app, token, open_paths=["/health"], checks_host=not token)


def predict_route(
    request: type[TextsRequest], response: type[BaseModel], needs_token: bool
) -> dict[str, Any]:
    """The keywords of `FastAPI.post` that describe /predict, which reads its own body."""
    body = {"required": True, "content": {"application/json": {"schema": request.model_json_schema()}}}
    return {
        "operation_id": "predict",
        "response_model": response,
        "responses": {status: {"model": Refusal, "description": why} for status, why in _REFUSALS.items()},
        "openapi_extra": {"requestBody": body, **security(needs_token)},
    }


def security(needs_token: bool) -> dict[str, Any]:
    """The part of a route's OpenAPI description that says whether it needs the token."""
    return {"security": [{"token": []}] if needs_token else []}


def describe_token(app: FastAPI) -> None:
    """Add the token to the OpenAPI description. Call this once the application has all its routes."""
    app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}


async def parse_body(content: bytes, kind: type[Body]) -> Body:
    """The checked request. A large one is parsed in a thread, so that it holds up no other."""
    if len(content) <= SMALL_BYTES:
        return _parse(content, kind)
    return await run_in_threadpool(_parse, content, kind)


def rows_of(decisions: TableResult) -> Rows:
    """The columns as plain data for each text."""
    columns: Mapping[str, Any] = decisions.to_columns()
    rows: Iterable[tuple[Any, ...]] = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def reply(predictions: Rows, **models: str | None) -> Response:
    """The predictions, with the names of the models that gave them."""
    return Response(json.dumps({"predictions": predictions, **models}), media_type="application/json")


def _parse(content: bytes, kind: type[Body]) -> Body:
    # Pydantic's own parser refuses half an emoji, which JavaScript's `slice` leaves.
    try:
        document: Any = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(document, dict):
        raise HTTPException(422, 'The body must be an object, such as {"texts": ["a text"]}.')
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        member = ".".join(map(str, first["loc"])) or "The body"
        raise HTTPException(422, f"{member}: {first['msg']}.") from None
