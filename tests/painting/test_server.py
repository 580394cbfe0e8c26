"""The guards of the server, and what it serves."""

import os
from pathlib import Path

import pytest
from helpers import save, scene, wait_for
from painter import Painter, started

from colorseg_cli.painting.server import MAX_BODY

STROKE = {"stroke": {"id": "a", "paint": 1, "points": [1, 1]}, "seen": []}
REQUESTS = [
    *((path, None) for path in ("/", "/state", "/images/0", "/images/0/photo/1-0-0", "/images/0/strokes", "/nothing")),
    ("/images/0/strokes", STROKE),
    ("/classes", {"name": "new"}),
    ("/full/start", {}),
    ("/stop", {}),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Nothing that a test sends it may change anything."""
    folder = tmp_path_factory.mktemp("served")
    save(folder / "in/a.png", scene()[0])
    save(folder / "other.png", scene(1)[0])
    with started("in", "-o", "model.json", "--names", "a,b", cwd=folder) as painter:
        painter.folder = folder
        yield painter
        state = painter.ask("/state")
        assert (len(state["classes"]), state["revisions"]) == (2, {})


def test_the_address_has_a_long_token(server):
    start, _, token = server.address.partition("?token=")
    assert start == f"http://127.0.0.1:{server.port}/"
    assert len(token) >= 32


@pytest.mark.skipif(not os.path.exists("/proc/net/tcp"), reason="needs Linux")
def test_it_listens_only_on_the_loopback_address(server):
    lines = [line.split() for path in Path("/proc/net").glob("tcp*") for line in path.read_text().splitlines()]
    listening = [line[1] for line in lines if line[1].endswith(f":{server.port:04X}") and line[3] == "0A"]
    assert listening == [f"0100007F:{server.port:04X}"]


@pytest.mark.parametrize(("path", "body"), REQUESTS)
def test_every_request_needs_the_token_the_host_and_the_origin(server, path, body):
    token = server.address.partition("=")[2]
    for query in ("", "token=", "token=%C3%A9", f"token={token[:-1]}", f"token={token}x", f"other={token}"):
        assert server.send(path, body, query=query).status == 403
    for host in ("example.test", f"example.test:{server.port}", "127.0.0.1.example.test", "localhost.example.test", ""):
        assert server.send(path, body, Host=host).status == 403
    for origin in ("null", "http://example.test", f"http://127.0.0.1:{server.port + 1}", "http://127.0.0.1", ""):
        assert server.send(path, body, Origin=origin).status == 403


def test_a_tunnel_may_have_another_port(server):
    assert server.send("/state", Host="localhost:8000", Origin="http://localhost:8000").status == 200


@pytest.mark.parametrize(
    "path", ["/images/1", "/images/-1", "/images/a.png", "/images/../other.png", "/other.png", "/model.strokes/"]
)
def test_images_go_only_by_their_numbers(server, path):
    assert server.send(path).status == 404


@pytest.mark.parametrize("tile", ["1-1-0", "1-0-1", "2-0-0", "0-0-0", "999999999-0-0"])
def test_a_tile_must_exist(server, tile):
    assert "no such tile" in server.refusal(f"/images/0/photo/{tile}")


def test_a_large_request_is_refused_before_it_is_read(server):
    assert server.send("/images/0/strokes", b"", **{"Content-Length": str(MAX_BODY + 1)}).status == 413


@pytest.mark.parametrize("body", [b"{", b"[]", b"[" * 100_000, b"\xff", {}, {"stroke": 1}, {"id": 1, "undone": True}])
def test_a_malformed_request_is_refused(server, body):
    assert server.send("/images/0/strokes", body).status == 400


def test_a_change_that_makes_no_sense_is_refused(server):
    assert "removed" in server.refusal("/images/0/strokes", STROKE | {"stroke": {"id": "a", "paint": 9}})
    assert "already" in server.refusal("/classes", {"name": " a "})
    for name in ("", "two\nlines", "x" * 101, "\ud800"):
        assert "one line" in server.refusal("/classes", {"name": name})
    assert "not as" in server.refusal("/classes/1", {"name": "a", "color": "red;"})
    assert "outside" in server.refusal("/images/0/region", {"x": 96, "y": 0, "step": 1})
    assert "no model" in server.refusal("/full/start", {})
    assert server.send("/stop").status == 404  # nothing changes by a GET


def test_the_page_cannot_be_framed_or_cached_and_loads_nothing_from_elsewhere(server):
    headers = server.send("/").headers
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")
    assert "Access-Control-Allow-Origin" not in headers


def test_a_second_server_may_take_neither_the_strokes_nor_the_port(server, run):
    images = server.folder / "in"
    assert "another colorseg paint" in run("paint", images, "-o", server.folder / "model.json", code=3).stderr
    assert "choose another" in run("paint", images, "-o", "model.json", "--port", server.port, code=2).stderr


def test_the_browser_gets_an_address_that_works_once(photos):
    Path("browser").write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    Path("browser").chmod(0o755)
    with started("in", "-o", "m.json", browser=True, env={**os.environ, "BROWSER": os.path.abspath("browser")}) as own:
        wait_for(Path("opened").exists)
        once = Painter(Path("opened").read_text().strip())
        first = once.send("/")
        assert (first.status, f"http://127.0.0.1:{own.port}{first.headers['Location']}") == (303, own.address)
        assert once.send("/").status == 403
