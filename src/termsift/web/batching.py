"""Dynamic batching: small requests that arrive together share one call of `Model.decide`."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import termsift
from termsift.web.json_api import Rows, rows_of


class DecideCall(NamedTuple):
    """A model and the options of its `decide`. Texts can share a call if they share these."""

    model: "termsift.Model"
    top: int
    explain: bool
    min_confidence: float | None
    probabilities: bool

    def answer(self, texts: list[str | None]) -> Rows:
        """The columns of `decide`, as plain data for each text."""
        return rows_of(self.model.decide(texts, *self[1:]))


@dataclass
class _SharedCall:
    call: DecideCall
    texts: list[str | None] = field(default_factory=list)

    @cached_property
    def rows(self) -> Rows:
        return self.call.answer(self.texts)


class Batcher:
    """Saves the fixed cost of a call, which is many times a text's. It waits for no request to arrive."""

    def __init__(self) -> None:
        self._open: dict[DecideCall, _SharedCall] = {}

    async def answer(self, call: DecideCall, texts: list[str | None]) -> Rows:
        """What `call.answer(texts)` gives."""
        batch = self._open.setdefault(call, _SharedCall(call))
        start = len(batch.texts)
        batch.texts += texts
        # Each request that is ready joins the batch during this one turn of the event loop.
        await asyncio.sleep(0)
        self._open.pop(call, None)
        return batch.rows[start : start + len(texts)]
