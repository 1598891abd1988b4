"""The prediction server: `Model.decide` over HTTP."""

import json
import os
import re
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.hosts import is_loopback
from termsift.core.limits import MAX_ANSWER_VALUES, MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS
from termsift.core.version import __version__
from termsift.web import running
from termsift.web.batching import Batcher, DecideCall, Rows
from termsift.web.guard import Guard
from termsift.web.served_model import ServedModel

TOKEN_VARIABLE = "TERMSIFT_TOKEN"
# Up to these sizes, a request and its answer take less time than handing them to a thread and back.
_SMALL_BYTES = 4_000
_SMALL_VALUES = 500


class PredictRequest(BaseModel):
    """Texts, with the options of `Model.decide`."""

    model_config = ConfigDict(strict=True, extra="forbid")

    texts: list[str | None] = Field(
        max_length=MAX_REQUEST_TEXTS, fail_fast=True, description="A null is an empty text."
    )
    top: int = Field(1, ge=1, description="Give this many of the likeliest classes.")
    explain: bool = Field(False, description="Add the `terms` and `reasons` that weigh most.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Under this, `prediction` is null.")
    probabilities: bool = Field(False, description="Add `p_CLASS` for each class.")


class Prediction(BaseModel):
    """The columns of `Model.decide` for one text. The options add more."""

    model_config = ConfigDict(extra="allow")

    prediction: str | int | bool | list[str | int] | None = Field(description="The label, or a list of tags.")
    confidence: float


class PredictResponse(BaseModel):
    predictions: list[Prediction] = Field(description="One for each text, in the same order.")


class Health(BaseModel):
    status: str = "ok"
    sha256: str = Field(description="Of the model file that is answering.")


class Refusal(BaseModel):
    detail: str


_REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin is not this server's.",
    413: f"The body is over {MAX_REQUEST_BYTES >> 20} MiB, or the answer over {MAX_ANSWER_VALUES:,} values.",
    422: "A member of the body is missing, unknown or wrong.",
}


def serve(path: str, host: str = running.LOOPBACK, port: int = 8000, n_jobs: int = -1) -> None:
    """Answer with the model at `path`, and with each that replaces it, until the process is told to stop."""
    token, on_loopback = _token(), is_loopback(host)
    if not (token or on_loopback):
        raise TermsiftError(
            f"Other machines could reach {host!r}, so it needs a token. Set {TOKEN_VARIABLE} to a long "
            "random string, which clients then send as `Authorization: Bearer TOKEN`."
        )
    served = ServedModel(path, n_jobs)
    guard = Guard(prediction_app(served, bool(token)), token, open_paths=["/health"], on_loopback=on_loopback)
    with running.listen(host, port) as listener, served.following():
        address = running.address_of(listener)
        progress.note(f"Serving {path} at {address}/predict, with SHA-256 {served.loaded.sha256}.")
        running.run(guard, listener)


def prediction_app(served: ServedModel, needs_token: bool = False) -> FastAPI:
    """The routes, for a `Guard` to stand before."""
    # FastAPI's pages of documentation load their scripts from a CDN.
    app = FastAPI(title="termsift", version=__version__, docs_url=None, redoc_url=None)
    batcher = Batcher()
    body = {"required": True, "content": {"application/json": {"schema": PredictRequest.model_json_schema()}}}

    # The route reads its own body, so that a large one is parsed in a thread and holds up no other.
    @app.post(
        "/predict",
        operation_id="predict",
        response_model=PredictResponse,
        responses={status: {"model": Refusal, "description": why} for status, why in _REFUSALS.items()},
        openapi_extra={"requestBody": body, "security": [{"token": []}] if needs_token else []},
    )
    async def predict(request: Request) -> Response:
        """Label texts."""
        content = await request.body()
        is_short = len(content) <= _SMALL_BYTES
        asked = _parse(content) if is_short else await run_in_threadpool(_parse, content)
        model = served.loaded.model
        call = DecideCall(model, asked.top, asked.explain, asked.min_confidence, asked.probabilities)
        if _count_values(asked, len(model.classes_)) <= _SMALL_VALUES and is_short:
            return _response(await batcher.answer(call, asked.texts))
        return await run_in_threadpool(_answer, call, asked.texts)

    @app.get("/health", operation_id="health")
    async def health() -> Health:
        """Say which model is answering. This needs no token."""
        return Health(sha256=served.loaded.sha256)

    app.openapi()["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return app


def _token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", token):
        raise TermsiftError(f"{TOKEN_VARIABLE} must be ASCII with no spaces, so that a header can carry it.")
    return token or None


def _count_values(asked: PredictRequest, n_classes: int) -> int:
    """About how many values the answer will have. Too many are refused."""
    count = len(asked.texts) * (2 * min(asked.top, n_classes) + asked.probabilities * n_classes)
    if count > MAX_ANSWER_VALUES:
        raise HTTPException(
            413, f"An answer may have {MAX_ANSWER_VALUES:,} values at most. Send fewer texts at a time."
        )
    return count


def _answer(call: DecideCall, texts: list[str | None]) -> Response:
    try:
        return _response(call.answer(texts))
    except TermsiftError as error:
        raise HTTPException(422, str(error)) from None


def _response(rows: Rows) -> Response:
    return Response(json.dumps({"predictions": rows}), media_type="application/json")


def _parse(content: bytes) -> PredictRequest:
    """The checked request. Pydantic's parser refuses half an emoji, which JavaScript's `slice` leaves."""
    try:
        document: Any = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(document, dict):
        raise HTTPException(422, 'The body must be an object, such as {"texts": ["a text"]}.')
    try:
        return PredictRequest.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        member = ".".join(map(str, first["loc"])) or "The body"
        raise HTTPException(422, f"{member}: {first['msg']}.") from None
