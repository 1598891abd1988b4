"""The server of a cascade: `Cascade.decide` and `Cascade.summary` over HTTP."""

import math
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, Field

from termsift.api.cascade import Cascade
from termsift.cascade.service import Service
from termsift.cascade.step import Step
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.store.errors import StoreError
from termsift.text.inputs import as_texts
from termsift.web import json_api, running
from termsift.web.served_model import warm_up

# This many requests wait for the language model at once, in threads that no local answer needs.
_WAITING_THREADS = 200


class CascadePrediction(BaseModel):
    """The columns of `Cascade.decide` for one text."""

    prediction: str | int | bool | list[str | int] | None = Field(
        description="The label, or a list of tags. It is null for a text that got no answer."
    )
    confidence: float | None = Field(description="Only a local answer has one.")
    decided_by: str | None = Field(description="terms, teacher, language model, store or person.")
    unaudited: bool = Field(description="Whether it was answered locally while audits could not run.")
    cause: str | None = Field(description="Why there is no prediction.")


class CascadeResponse(BaseModel):
    predictions: list[CascadePrediction] = Field(description="One for each text, in the same order.")
    model: str | None = Field(description="The SHA-256 of the local model. It is null until there is one.")
    language_model: str


class CascadeHealth(BaseModel):
    status: str = "ok"
    sha256: str | None = Field(description="Of the local model. It is null until there is one.")
    can_ask: bool = Field(description="False while the language model fails, or once its limit is spent.")


def serve(cascade: Cascade, host: str = running.LOOPBACK, port: int = 8000) -> None:
    """Answer with the cascade until the process is told to stop."""
    token, service = json_api.token_for(host), Service(cascade.router)
    guard = json_api.guarded(cascade_app(service, bool(token)), token)
    if local := cascade.router.learner.policy.model:
        warm_up(local.terms)
    with running.listen(host, port) as listener, service.running():
        store, language_model = cascade.router.store.name, cascade.router.asker.client.name
        progress.note(
            f"Serving {store} at {running.address_of(listener)}/predict, in front of {language_model}.\n"
            "The texts that are sent to the language model are kept in the store. No other text is kept."
        )
        running.run(guard, listener)


def cascade_app(service: Service, needs_token: bool = False) -> FastAPI:
    """The routes, for a `Guard` to stand before."""
    app, router, waiting = json_api.new_app(), service.router, CapacityLimiter(_WAITING_THREADS)

    def reply(step: Step) -> Response:
        rows = json_api.rows_of(step.decisions())
        for row in rows:
            if math.isnan(row["confidence"]):
                row["confidence"] = None
        sha256 = step.model.sha256 if step.model else None
        return json_api.reply(rows, model=sha256, language_model=router.asker.client.name)

    def answer_locally(texts: list[str | None]) -> Step | Response:
        step = service.answer_locally(as_texts(texts))
        return step if step.has_unsure_texts else reply(step)

    def answer_with_language_model(step: Step) -> Response:
        router.complete(step)
        return reply(step)

    @app.post("/predict", **json_api.predict_route(json_api.TextsRequest, CascadeResponse, needs_token))
    async def predict(request: Request) -> Response:
        """Label texts, and pass on those that the local model is unsure of."""
        asked = await json_api.parse_body(await request.body(), json_api.TextsRequest)
        try:
            outcome = await to_thread.run_sync(answer_locally, asked.texts)
            if isinstance(outcome, Response):
                return outcome
            return await to_thread.run_sync(answer_with_language_model, outcome, limiter=waiting)
        except StoreError as error:
            raise HTTPException(503, str(error)) from None
        except TermsiftError as error:
            raise HTTPException(422, str(error)) from None

    @app.get("/summary", operation_id="summary", openapi_extra=json_api.security(needs_token))
    def summary() -> dict[str, Any]:
        """Give the share of the texts that was sent on, the tokens used, and the measured error."""
        return router.summary().to_dict()

    @app.get("/health", operation_id="health")
    async def health() -> CascadeHealth:
        """Say which model is answering, and whether texts can be passed on. This needs no token."""
        local = router.learner.policy.model
        return CascadeHealth(sha256=local.sha256 if local else None, can_ask=router.asker.problem is None)

    json_api.describe_token(app)
    return app
