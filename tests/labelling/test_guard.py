"""Whom the server answers."""

import http.client
import re
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from label_server import labelling
from servers import wait_for

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def get(address, target, **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
        connection.request("GET", target, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.headers


def test_only_the_page_with_its_token_is_answered(here):
    (here / "labels-files").mkdir()
    (here / "labels-files/bouts.csv").write_text("private")
    with labelling("videos") as server:
        address = server.address
        host, token = re.fullmatch(r"http://(127\.0\.0\.1:\d+)/(\?token=[\w-]{32})", address).groups()
        listening = [each for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"]
        assert [each.laddr.ip for each in listening] == ["127.0.0.1"]

        status, headers = get(address, f"/{token}")
        assert (status, headers["Referrer-Policy"]) == (200, "no-referrer")
        assert headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert get(address, f"/{token}", Host="localhost:9000")[0] == 200
        assert get(address, f"/socket{token}", Origin=f"http://{host}", **SOCKET)[0] == 101

        refused = [
            get(address, "/"),
            get(address, "/?token=%C3%A9"),
            get(address, "/?ticket="),
            get(address, "/results/bouts.csv"),
            get(address, f"/{token}", Host="example.com"),
            get(address, f"/{token}", Host="127.0.0.1.example.com"),
            get(address, f"/{token}", Origin="http://example.com"),
            get(address, "/socket", Origin=f"http://{host}", **SOCKET),
            get(address, f"/socket{token}", **SOCKET),
            get(address, f"/socket{token}", Origin="http://127.0.0.1:1", **SOCKET),
        ]
        assert {status for status, _ in refused} == {403}
        absent = [
            "/videos/day0.mp4",
            "/labels.csv",
            "/results/bouts.csv",
            "/results/..%2Flabels.csv",
            "/page/../guard.py",
        ]
        assert {get(address, target + token)[0] for target in absent} == {404}
    assert server.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="the browser is a shell script")
def test_the_browser_is_given_an_address_that_works_once(here, monkeypatch):
    (browser := here / "browser").write_text('#!/bin/sh\necho "$1" > told.tmp && mv told.tmp told\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    with labelling("videos", browser=True) as server:
        wait_for(Path("told").exists)
        told, token = (urlsplit(each).query for each in (Path("told").read_text().strip(), server.address))
        assert token.partition("=")[2] not in told
        assert get(server.address, f"/?{told}")[1]["Location"] == f"/?{token}"
        assert get(server.address, f"/?{told}")[0] == 403
