"""What the guard lets through, and what it logs."""

import pytest
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient

from termsift import TermsiftWarning
from termsift.core.limits import MAX_REQUEST_BYTES
from termsift.web.guard import Guard

app = FastAPI()


@app.post("/size")
async def size(request: Request):
    return len(await request.body())


@app.get("/seen")
async def seen(request: Request):
    return repr([request.scope[key] for key in ("path", "raw_path", "root_path", "headers")])


@app.post("/fault")
async def fault(request: Request):
    raise KeyError((await request.body()).decode())


def client(**options):
    return TestClient(Guard(app, **options), base_url="http://127.0.0.1:8000")


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost:9999", "LOCALHOST", "[::1]:22"])
def test_a_loopback_host_passes_with_any_port(host):
    assert client().post("/size", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    "host", ["shop.example", "localhost.example", "127.0.0.1.example:8000", "a@localhost", ""]
)
def test_another_host_is_refused_on_loopback_alone(host):
    assert client().post("/size", headers={"Host": host}).status_code == 403
    assert client(checks_host=False).post("/size", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("origin", ["http://shop.example", "null", "http://127.0.0.1:8001", ""])
def test_another_origin_is_refused(origin):
    assert client().post("/size", headers={"Origin": origin}).status_code == 403


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (b"Bearer right", 200),
        (b"bearer right", 200),
        (b"Bearer righ", 401),
        (b"right", 401),
        (b"Bearer \xe9", 401),
    ],
)
def test_the_token_comes_as_a_bearers(header, status):
    assert client(token="right").post("/size", headers={"Authorization": header}).status_code == status


def test_only_open_paths_need_no_token():
    guarded = client(token="right", open_paths=["/size"])
    assert [guarded.post(path).status_code for path in ("/size", "/fault", "/unknown")] == [200, 401, 401]


@pytest.mark.parametrize(
    ("path", "status"),
    [("/right/size", 200), ("/size", 403), ("/rights/size", 403), ("/é/size", 403), ("/", 403)],
)
def test_a_pages_token_starts_its_paths(path, status):
    assert client(token="right", token_in_path=True).post(path).status_code == status


def test_what_stands_behind_the_guard_never_sees_a_pages_token():
    page = client(token="s3cret", token_in_path=True)
    response = page.get("/s3cret/seen", headers={"Referer": "http://127.0.0.1:8000/s3cret/"})
    assert (response.status_code, "s3cret" in response.text) == (200, False)
    assert page.get("/s3cret", follow_redirects=False).headers["location"] == "/s3cret/"


def test_a_body_has_a_limit_whether_or_not_it_declares_its_length():
    most = b"x" * MAX_REQUEST_BYTES
    assert client().post("/size", content=most).json() == MAX_REQUEST_BYTES
    assert client().post("/size", content=most + b"x").status_code == 413
    assert client().post("/size", content=iter([most, b"x"])).status_code == 413


def test_a_fault_is_logged_without_its_message():
    with pytest.warns(TermsiftWarning, match="KeyError") as logged:
        response = client().post("/fault", content="my card is lost")
    assert response.status_code == 500
    assert "card" not in str(logged[0].message) + response.text
