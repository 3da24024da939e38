import json
import os
import socket
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dcspc.core.errors import InputError, ServerError
from dcspc.core.model.model_folder import changing
from dcspc.review.app.desk import LOOK_EVERY
from dcspc.review.app.remote import start_process


def get(app, path, **headers):
    connection = HTTPConnection("127.0.0.1", app.port)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def socket_of(app, **options):
    return connect(f"{app.address.replace('http', 'ws')}socket", proxy=None, **options)


def call(connection, name, /, **arguments):
    connection.send(json.dumps({"id": 1, "call": name, "with": arguments}))
    return json.loads(connection.recv())


def test_only_the_page_itself_gets_in(start, own_model, pile):
    app = start(own_model, pile)
    home = urlsplit(app.address).path
    assert app.address.startswith("http://127.0.0.1:")
    assert home != urlsplit(start(own_model, pile).address).path
    assert "default-src 'self'" in get(app, home).headers["Content-Security-Policy"]
    assert get(app, home, Host="localhost:9999").status == 200  # through a tunnel
    for path in ("/", "/page.js", home[:-2] + "/", "/%C3%A9/"):
        assert get(app, path).status == 403
    for headers in (
        {"Host": "localhost.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert get(app, home, **headers).status == 403
    with pytest.raises(InvalidStatus, match="403"):
        socket_of(app, origin="http://other.example")

    with socket_of(app) as connection:
        pictures = f"{home}pictures/{call(connection, 'poll')['news']['pile']}"
    assert get(app, f"{pictures}/small/0").headers["Content-Type"] == "image/png"
    for path in (f"{pictures}/small/180", f"{pictures}/small/0/000.png", f"{home}../server.py"):
        assert get(app, path).status == 404


def test_a_bad_call_gets_its_cause_and_changes_nothing(start, own_model, pile):
    with socket_of(start(own_model, pile)) as connection:
        for name, arguments, cause in [
            ("answer", {"rows": [-1], "name": "a"}, "no such sample"),
            ("answer", {"rows": "0", "name": "a"}, "Cannot use rows"),
            ("answer", {"rows": [0], "name": " "}, "empty"),
            ("answer", {"rows": [0], "name": "a" * 101}, "100 characters"),
            ("merge", {"keys": ["0", "9"]}, "is gone"),
            ("split", {"key": "0", "count": 999}, "cannot be split"),
            ("sort_into", {"folder": str(pile / "0/000.png/x"), "copy": False}, "Not a directory"),
            ("close", {}, "no such call"),
        ]:
            assert cause in call(connection, name, **arguments)["error"]
        assert call(connection, "undo", again=False)["result"] is None
        connection.send("{")
        with pytest.raises(ConnectionClosed):
            connection.recv()


def test_a_lesson_reaches_a_tab_only_when_it_asks(start, named, pile):
    with socket_of(start(named, pile)) as connection:

        def members():
            return call(connection, "members", key="0", shown="open", doubtful_first=False)[
                "result"
            ]

        call(connection, "answer", rows=members()[0]["rows"][::2], name="other")
        before, rows = members(), call(connection, "questions", count=3)["result"]
        assert members() == before
        assert call(connection, "ask", rows=rows)["news"]["moved"] > 0


def test_a_name_that_waits_for_the_model_holds_up_no_other_tab(start, named, pile):
    app = start(named, pile)
    with socket_of(app) as one, socket_of(app) as other:
        with changing(named):
            one.send(json.dumps({"id": 1, "call": "name", "with": {"key": "0", "name": "late"}}))
            for row in range(5):
                assert call(other, "set_aside", rows=[row])["result"] == 1
        assert json.loads(one.recv())["news"]["clusters"][0]["name"] == "late"


def test_trouble_ends_with_its_cause(start, named, pile, until):
    with socket_of(start(named, pile)) as connection:

        def trouble():
            return (call(connection, "poll").get("news") or {}).get("trouble")

        away = named.rename(named.with_name("away"))
        assert "no model folder" in call(connection, "poll")["trouble"]
        time.sleep(2 * LOOK_EVERY)
        away.rename(named)
        until(lambda: trouble() == "")


def test_the_learner_keeps_its_process_as_its_memory_grows(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "-1e9")  # so that any size counts as a leak
    with start_process() as process:
        first = process.submit(os.getpid).result()
        process.submit(time.sleep, 1.1).result()  # loky looks once a second
        assert process.submit(os.getpid).result() == first


def test_the_browser_gets_the_token_through_a_private_file(
    start, own_model, pile, monkeypatch, until
):
    monkeypatch.setattr("webbrowser.open", (opened := []).append)
    (app := start(own_model, pile)).open_browser()
    until(lambda: opened)
    file = own_model / url2pathname(urlsplit(opened[0]).path)
    assert app.address in file.read_text()
    assert file.stat().st_mode & 0o077 == 0


def test_what_stops_a_start_is_named(start, own_model, pile, tmp_path):
    with pytest.raises(InputError, match="Give it as DATA"):
        start(own_model)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ServerError, match="port"):
        start(own_model, pile, port=taken.getsockname()[1])
    (tmp_path / "broken.png").write_bytes(b"x")
    with pytest.raises(InputError, match="No input can be read"):
        start(own_model, tmp_path / "broken.png")
