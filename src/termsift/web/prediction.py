"""The server of a model: `Model.decide` over HTTP."""

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_ANSWER_VALUES
from termsift.web import json_api, running
from termsift.web.batching import Batcher, DecideCall
from termsift.web.served_model import ServedModel

# An answer of up to this many values takes less time to make than to hand to a thread and back.
_SMALL_VALUES = 500


class PredictRequest(json_api.TextsRequest):
    """Texts, with the options of `Model.decide`."""

    top: int = Field(1, ge=1, description="Give this many of the likeliest classes.")
    explain: bool = Field(False, description="Add the `terms` and `reasons` that weigh most.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Under this, `prediction` is null.")
    probabilities: bool = Field(False, description="Add `p_CLASS` for each class.")


class Prediction(BaseModel):
    """The columns of `Model.decide` for one text. The options add more."""

    model_config = ConfigDict(extra="allow")

    prediction: str | int | float | bool | list[str | int] | None = Field(
        description="The label, a list of tags, or a score. It is null for a text that is left unanswered."
    )
    confidence: float | None = Field(None, description="A model of ordered labels gives none.")


class PredictResponse(BaseModel):
    predictions: list[Prediction] = Field(description="One for each text, in the same order.")
    model: str = Field(description="The SHA-256 of the model file that answered.")


class Health(BaseModel):
    status: str = "ok"
    sha256: str = Field(description="Of the model file that is answering.")


def serve(path: str, host: str = running.LOOPBACK, port: int = 8000, n_jobs: int = -1) -> None:
    """Answer with the model at `path`, and with each that replaces it, until the process is told to stop."""
    token = json_api.token_for(host)
    served = ServedModel(path, n_jobs)
    guard = json_api.guarded(prediction_app(served, bool(token)), token)
    with running.listen(host, port) as listener, served.following():
        address = running.address_of(listener)
        progress.note(f"Serving {path} at {address}/predict, with SHA-256 {served.loaded.sha256}.")
        running.run(guard, listener)


def prediction_app(served: ServedModel, needs_token: bool = False) -> FastAPI:
    """The routes, for a `Guard` to stand before."""
    app, batcher = json_api.new_app(), Batcher()

    @app.post("/predict", **json_api.predict_route(PredictRequest, PredictResponse, needs_token))
    async def predict(request: Request) -> Response:
        """Label texts."""
        content = await request.body()
        asked = await json_api.parse_body(content, PredictRequest)
        model, sha256 = served.loaded
        call = DecideCall(model, asked.top, asked.explain, asked.min_confidence, asked.probabilities)
        n_values = _count_values(asked, len(model.classes_))
        try:
            if n_values <= _SMALL_VALUES and len(content) <= json_api.SMALL_BYTES:
                return json_api.reply(await batcher.answer(call, asked.texts), model=sha256)
            return await run_in_threadpool(lambda: json_api.reply(call.answer(asked.texts), model=sha256))
        except TermsiftError as error:
            raise HTTPException(422, str(error)) from None

    @app.get("/health", operation_id="health")
    async def health() -> Health:
        """Say which model is answering. This needs no token."""
        return Health(sha256=served.loaded.sha256)

    json_api.describe_token(app)
    return app


def _count_values(asked: PredictRequest, n_classes: int) -> int:
    """About how many values the answer will have. Too many are refused."""
    count = len(asked.texts) * (2 * min(asked.top, n_classes) + asked.probabilities * n_classes)
    if count > MAX_ANSWER_VALUES:
        raise HTTPException(
            413, f"An answer may have {MAX_ANSWER_VALUES:,} values at most. Send fewer texts at a time."
        )
    return count
