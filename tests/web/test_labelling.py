"""The labelling page's server, without a browser."""

import os
import sys

import httpx
import pytest

TEXTS = ["It leaks", "Pours well", "The lid broke"]


@pytest.fixture
def site(site_of):
    return site_of(TEXTS, classes=["good", "bad"])


def client_of(url):
    return httpx.Client(base_url=url, trust_env=False)


@pytest.mark.parametrize("path", ["", "state", "next?n=1", "static/main.js", "static/base.css"])
def test_every_route_is_behind_the_guard_and_has_the_policy(site, path):
    with client_of(site.url) as client:
        response = client.get(path)
        assert response.status_code == 200
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert client.get(path, headers={"Host": "shop.example"}).status_code == 403
        assert client.get(path, headers={"Origin": "http://shop.example"}).status_code == 403
        assert client.get(site.url.replace("token/", "") + path).status_code == 403


def test_the_ticket_leads_to_the_page_once(site):
    with client_of(site.url.replace("token/", "")) as client:
        assert client.get("ticket").headers["Location"] == "/token/"
        assert client.get("ticket").status_code == 403


def test_the_address_works_without_its_last_slash(site):
    response = httpx.get(site.url.removesuffix("/"), follow_redirects=True, trust_env=False)
    assert (response.status_code, response.url) == (200, site.url)


@pytest.mark.parametrize("classes", [[2**60 + 1, 7], [True, False]])
def test_labels_travel_as_text_and_keep_their_type(site_of, classes):
    site = site_of(TEXTS, classes=classes)
    with client_of(site.url) as client:
        name = client.get("state").json()["classes"][0]["name"]
        (item,) = client.get("next", params={"n": 1}).json()
        client.post("label", json={"id": item["id"], "label": name})
        assert client.get("item", params={"id": item["id"]}).json()["label"] == name == str(classes[0])
    assert site.given() == {item["text"]: classes[0]}


def test_a_refusal_has_the_librarys_message(site):
    with client_of(site.url) as client:
        response = client.post("rename", json={"old": "godo", "new": "fine"})
        assert (response.status_code, "Did you mean 'good'" in response.json()["detail"]) == (400, True)
        assert client.post("label", json={"id": 2**70, "label": "good"}).status_code == 422


def test_a_very_long_text_is_cut_for_the_page_alone(site_of):
    site = site_of(["word " * 10_000 + "end"], classes=["good"])
    with client_of(site.url) as client:
        (item,) = client.get("next", params={"n": 1}).json()
        client.post("label", json={"id": item["id"], "label": "good"})
    assert (len(item["text"]), item["is_cut"]) == (20_000, True)
    assert site.given() == {"word " * 10_000 + "end": "good"}


def test_the_command_opens_a_browser_without_the_token_and_stops_cleanly(start, write_csv, tmp_path):
    sheet = write_csv("kettles.csv", [[text] for text in TEXTS], ["text"])
    (browser := tmp_path / "browser").write_text(
        f"#!{sys.executable}\nimport sys; print('Opened', sys.argv[1])"
    )
    browser.chmod(0o700)
    command = start("label", sheet, "--classes", "good,bad", "--port", 0, BROWSER=os.fspath(browser))
    opened = command.wait_for(r"(?<=Opened )\S+")
    assert command.url.split("/")[3] not in opened
    assert httpx.get(opened, follow_redirects=True, trust_env=False).url == command.url
    assert command.stop() == 0
