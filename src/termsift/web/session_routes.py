"""A labelling session's methods as routes of the same names. A write returns its action, for `undo`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Query, Response

from termsift.api.labelling import Session
from termsift.core.results import plain_data

# A browser takes seconds to lay out a text of millions.
_SHOWN_CHARACTERS = 20_000

Json = dict[str, Any]
Number = Annotated[int, Body(embed=True, ge=0, lt=2**63)]
Text = Annotated[str, Body(embed=True)]
Count = Annotated[int, Query(ge=0, le=1_000)]
Place = Annotated[int, Query(ge=0, lt=2**63)]


def session_routes(session: Session) -> APIRouter:
    """All the routes. They are plain functions, which FastAPI runs in threads."""
    router = APIRouter()
    for add in (_add_lists, _add_labelling, _add_classes, _add_results):
        add(router, session)
    return router


def _add_lists(router: APIRouter, session: Session) -> None:
    @router.get("/next")
    def next_texts(n: Count, exclude: Annotated[tuple[int, ...], Query()] = ()) -> list[Json]:
        return _shown(session.next(n, exclude=exclude))

    @router.get("/item")
    def item(id: Place) -> Json:
        return _shown([session.item(id)])[0]

    @router.get("/search")
    def search(query: str, n: Count) -> list[Json]:
        return _shown(session.search(query, n))

    @router.get("/like")
    def like(label: str, n: Count) -> list[Json]:
        return _shown(session.like(label, n))

    @router.get("/may_belong")
    def may_belong(label: str, n: Count) -> list[Json]:
        return _shown(session.may_belong(label, n))

    @router.get("/of_class")
    def of_class(label: str, n: Count, start: Place) -> list[Json]:
        return _shown(session.of_class(label, n, start))

    @router.get("/doubted")
    def doubted(n: Count) -> list[Json]:
        return _shown(session.doubted(n))


def _add_labelling(router: APIRouter, session: Session) -> None:
    @router.post("/label")
    def label(id: Number, label: Annotated[str | list[str] | None, Body()] = None) -> int:
        return session.label(id, label)

    @router.post("/skip")
    def skip(id: Number) -> int:
        return session.skip(id)

    @router.post("/accept")
    def accept(label: Text, ids: list[int], rejected: list[int]) -> int:
        return session.accept(label, ids, rejected)

    @router.post("/undo")
    def undo(action: Number) -> None:
        session.undo(action)

    @router.post("/remove")
    def remove(id: Number) -> None:
        session.remove(id)


def _add_classes(router: APIRouter, session: Session) -> None:
    @router.get("/themes")
    def themes() -> list[Json]:
        return [
            {"terms": theme.terms, "share": theme.share, "quotes": list(map(str, theme.quotes))}
            for theme in session.themes()
        ]

    @router.post("/add_class")
    def add_class(name: Text, description: Text = "") -> int:
        return session.add_class(name, description)

    @router.post("/describe")
    def describe(name: Text, description: Text) -> int:
        return session.describe(name, description)

    @router.post("/rename")
    def rename(old: Text, new: Text) -> int:
        return session.rename(old, new)

    @router.post("/delete_class")
    def delete_class(name: Text) -> int:
        return session.delete_class(name)


def _add_results(router: APIRouter, session: Session) -> None:
    @router.get("/state")
    def state() -> Json:
        state = plain_data(session.state())
        return state | {"classes": [entry | {"name": _spelt(entry["name"])} for entry in state["classes"]]}

    @router.get("/progress")
    def progress() -> Json:
        return plain_data(session.progress())

    @router.get("/runs")
    def runs() -> list[Json]:
        return plain_data(session.runs())

    @router.post("/discard")
    def discard(number: Number) -> None:
        session.discard(number)

    @router.get("/download")
    def download(kind: Literal["model", "report", "sheet"], language: str) -> Response:
        name, content = session.download(kind, language)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return Response(content, headers=headers, media_type="application/octet-stream")


def _shown(items: Sequence[object]) -> list[Json]:
    """The items as the page takes them: with labels as text, and a very long text cut."""
    shown: list[Json] = plain_data(items)
    for item in shown:
        item |= {name: _spelt(item[name]) for name in ("label", "unknown_tags", "suggestion", "shortlist")}
        item |= {"text": item["text"][:_SHOWN_CHARACTERS], "is_cut": len(item["text"]) > _SHOWN_CHARACTERS}
    return shown


def _spelt(label: Any) -> Any:
    """A label, or each of a list, as text. JavaScript would round a long number, and respell `True`."""
    if isinstance(label, list):
        return list(map(str, label))
    return None if label is None else str(label)
