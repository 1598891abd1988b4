"""A labelling session's methods as routes of the same names. A write returns its action, for `undo`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, Header, Query, Request, Response

from termsift.core.results import plain_data
from termsift.store.errors import StoreError
from termsift.store.store import Seen
from termsift.web.session import Session

# A browser takes seconds to lay out a text of millions.
_SHOWN_CHARACTERS = 20_000


def _session(request: Request, labeller: str | None = None) -> Session:
    """The session of the person who asks. Where the page is a team's, nobody writes without a name."""
    session: Session = request.app.state.session
    if not request.app.state.is_team:
        return session
    if labeller is not None:
        return session.as_labeller(labeller)
    if request.method == "POST":
        raise StoreError("Give your name first.", "bad_name")
    return session


def _once(
    request: Request, idempotency_key: Annotated[str | None, Header(max_length=100)] = None
) -> Callable[..., Any]:
    return partial(request.app.state.writes.once, idempotency_key)


Json = dict[str, Any]
Number = Annotated[int, Body(embed=True, ge=0, lt=2**63)]
Version = Annotated[int | None, Body(ge=0, lt=2**63)]
Text = Annotated[str, Body(embed=True)]
Count = Annotated[int, Query(ge=0, le=1_000)]
Place = Annotated[int, Query(ge=0, lt=2**63)]
Own = Annotated[Session, Depends(_session)]
Once = Annotated[Callable[..., Any], Depends(_once)]

# The routes are plain functions, which FastAPI runs in threads.
router = APIRouter()


@router.get("/next")
def next_texts(
    session: Own, n: Count, exclude: Annotated[tuple[int, ...], Query()] = (), only_random: bool = False
) -> list[Json]:
    return _shown(session.next(n, exclude, only_random))


@router.get("/item")
def item(session: Own, id: Place) -> Json:
    return _shown([session.item(id)])[0]


@router.get("/search")
def search(session: Own, query: str, n: Count) -> list[Json]:
    return _shown(session.search(query, n))


@router.get("/like")
def like(session: Own, label: str, n: Count) -> list[Json]:
    return _shown(session.like(label, n))


@router.get("/may_belong")
def may_belong(session: Own, label: str, n: Count) -> list[Json]:
    return _shown(session.may_belong(label, n))


@router.get("/of_class")
def of_class(session: Own, label: str, n: Count, start: Place) -> list[Json]:
    return _shown(session.of_class(label, n, start))


@router.get("/suspects")
def suspects(session: Own, n: Count) -> list[Json]:
    return _shown(session.suspects(n))


@router.get("/disagreements")
def disagreements(session: Own, n: Count) -> list[Json]:
    return _shown(session.disagreements(n))


@router.post("/label")
def label(
    session: Own,
    once: Once,
    id: Number,
    label: Annotated[str | list[str] | None, Body()] = None,
    seen: Version = None,
    seen_tags: Annotated[tuple[str, ...], Body()] = (),
) -> Any:
    return once(session.label, id, label, _seen(seen, seen_tags))


@router.post("/settle")
def settle(
    session: Own, once: Once, id: Number, label: Annotated[str | list[str], Body()], seen: Version = None
) -> Any:
    return once(session.settle, id, label, _seen(seen))


@router.post("/skip")
def skip(session: Own, once: Once, id: Number) -> Any:
    return once(session.skip, id)


@router.post("/accept")
def accept(
    session: Own, once: Once, label: Text, ids: list[int], rejected: list[int], seen: Version = None
) -> Any:
    return once(session.accept, label, ids, rejected, _seen(seen))


@router.post("/undo")
def undo(session: Own, once: Once, action: Number) -> None:
    once(session.undo, action)


@router.post("/remove")
def remove(session: Own, once: Once, id: Number) -> None:
    once(session.remove, id)


@router.post("/add_class")
def add_class(session: Own, once: Once, name: Text, description: Text = "") -> Any:
    return once(session.add_class, name, description)


@router.post("/describe")
def describe(session: Own, once: Once, name: Text, description: Text) -> Any:
    return once(session.describe, name, description)


@router.post("/rename")
def rename(session: Own, once: Once, old: Text, new: Text) -> Any:
    return once(session.rename, old, new)


@router.post("/delete_class")
def delete_class(session: Own, once: Once, name: Text) -> Any:
    return once(session.delete_class, name)


@router.post("/discard")
def discard(session: Own, once: Once, number: Number) -> None:
    once(session.discard, number)


@router.get("/themes")
def themes(session: Own) -> list[Json]:
    return [
        {"terms": theme.terms, "share": theme.share, "quotes": list(map(str, theme.quotes))}
        for theme in session.themes()
    ]


@router.get("/state")
def state(session: Own, request: Request) -> Json:
    state = plain_data(session.state())
    classes = [entry | {"name": _spelt(entry["name"])} for entry in state["classes"]]
    return dict(state, classes=classes, is_team=request.app.state.is_team)


@router.get("/progress")
def progress(session: Own) -> Any:
    return plain_data(session.progress())


@router.get("/agreement")
def agreement(session: Own) -> Json:
    agreement = plain_data(session.agreement())
    return dict(agreement, classes=[one | {"label": _spelt(one["label"])} for one in agreement["classes"]])


@router.get("/cascade")
def cascade(session: Own) -> Json:
    return session.cascade().to_dict()


@router.get("/runs")
def runs(session: Own) -> Any:
    return plain_data(session.runs())


@router.get("/download")
def download(session: Own, kind: Literal["model", "report", "sheet"], language: str) -> Response:
    name, content = session.download(kind, language)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _seen(version: int | None, tags: Sequence[str] = ()) -> Seen | None:
    return None if version is None else Seen(version, tags)


def _shown(items: Sequence[object]) -> list[Json]:
    """The items as the page takes them: with labels as text, and a very long text cut."""
    shown: list[Json] = plain_data(items)
    for item in shown:
        for name in ("label", "unknown_tags", "suggestion", "shortlist", "votes"):
            item[name] = _spelt(item[name])
        item["is_cut"] = len(item["text"]) > _SHOWN_CHARACTERS
        item["text"] = item["text"][:_SHOWN_CHARACTERS]
    return shown


def _spelt(label: Any) -> Any:
    """A label, or each in a list, as text. JavaScript would round a long number, and respell `True`."""
    if isinstance(label, list):
        return list(map(_spelt, label))
    return None if label is None else str(label)
