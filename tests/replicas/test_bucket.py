"""What a server refuses, and how it takes a store's odd answers. Every endpoint here is a stand-in."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from vicinal.cli.commands.serve import serve
from vicinal.server.store.bucket import Bucket
from vicinal.server.store.objects import StoreFailed
from vicinal.server.store.opening import open_store
from vicinal.values.errors import InvalidInput, VicinalError

pytestmark = pytest.mark.loopback_only


class StandIn(BaseHTTPRequestHandler):
    """Enough of S3 to open a store, and of the service that gives a machine its credentials."""

    def answer(self):
        state, body = self.server.state, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        state.requests.append((self.path, self.headers.get("Authorization", "")))
        status, content = state.scripted.pop(0) if state.scripted else self.outcome(state, body)
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def outcome(self, state, body):
        if self.path.endswith("/role"):
            keys = {"AccessKeyId": "lent", "SecretAccessKey": "s", "Token": "t"}
            return 200, json.dumps(keys | {"Expiration": "2999-01-01T00:00:00Z"}).encode()
        if self.path.startswith("/latest/"):
            return 200, b"role"
        if "list-type" in self.path:
            return 200, b"<ListBucketResult/>"
        if self.command != "PUT":
            return (200, state.objects[self.path]) if self.path in state.objects else (404, b"")
        if state.is_conditional and self.headers["If-None-Match"] == "*" and self.path in state.objects:
            return 412, b""
        state.objects[self.path] = body
        return 200, b""

    do_GET = do_HEAD = do_PUT = answer


@pytest.fixture
def s3(monkeypatch):
    """It is the metadata endpoint too, so it hears whatever a store without keys would ask."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.state = SimpleNamespace(requests=[], scripted=[], objects={}, is_conditional=True)
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name in ("AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "given")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.state
        server.shutdown()


def signers(s3):
    return {signed.split("=")[1].split("/")[0] for path, signed in s3.requests if path.startswith("/b")}


@pytest.mark.parametrize("value", [None, "", "\n"])
@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_server_without_keys_refuses_before_any_request(s3, monkeypatch, name, value):
    monkeypatch.delenv(name) if value is None else monkeypatch.setenv(name, value)
    flags = ["--store", "s3://b/p", "--listen", "127.0.0.1:0", "--admin-listen", "off"]
    with pytest.raises(InvalidInput, match=r"needs AWS_ACCESS_KEY_ID .* or --instance-credentials"):
        CliRunner().invoke(serve, flags, catch_exceptions=False)
    assert s3.requests == []


def test_instance_credentials_are_fetched_once_they_are_turned_on(s3, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    open_store("s3://b/p", instance_credentials=True)
    assert signers(s3) == {"lent"}


@pytest.mark.parametrize("instance_credentials", [False, True])
def test_keys_come_first_even_with_the_line_break_that_a_secret_often_has(
    s3, monkeypatch, instance_credentials
):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.setenv(name, os.environ[name] + "\n")
    assert open_store("s3://b/p/q/", instance_credentials).location == "s3://b/p/q"
    assert signers(s3) == {"given"}
    assert all(path.startswith(("/b/p/q/", "/b?")) for path, _ in s3.requests)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("AWS_ALLOW_HTTP", "false", "AWS_ENDPOINT_URL must start with https://"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:9000", "AWS_ENDPOINT_URL must start with https://"),
        ("AWS_ACCESS_KEY_ID", "two\nlines", "AWS_ACCESS_KEY_ID holds a space, a line break"),
    ],
)
def test_a_bad_variable_is_named(s3, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(InvalidInput, match=message):
        open_store("s3://b")
    assert s3.requests == []


@pytest.mark.parametrize("location", ["s3://", "s3:///p", "s3://b//p", "s3://b/../p", "s3://b/p?q"])
def test_a_bad_location_is_refused(s3, location):
    with pytest.raises(InvalidInput, match="s3://BUCKET/PREFIX"):
        open_store(location)


def test_a_store_that_ignores_conditions_is_refused_at_every_start(s3):
    s3.is_conditional = False
    for _ in range(2):
        with pytest.raises(VicinalError, match="ignores conditional writes"):
            open_store("s3://b/p")
    assert list(s3.objects) == ["/b/p/conditional-write-check"]


def test_a_conflict_that_leaves_no_object_is_not_taken_for_one(s3):
    bucket = Bucket("s3://b", False)
    s3.scripted.append((409, b"<Error><Code>ConditionalRequestConflict</Code></Error>"))
    assert bucket.create("key", [b"ro", b"ws"])
    assert bucket.read("key") == b"rows"


def test_an_error_gives_its_code_and_nothing_else_of_the_answer(s3):
    bucket = Bucket("s3://b", False)
    s3.scripted.append((400, b"<Error><Code>ExpiredToken</Code><Token-0>private</Token-0></Error>"))
    with pytest.raises(StoreFailed) as failure:
        bucket.read("key")
    assert (
        str(failure.value) == "the store cannot read s3://b/key: it answered 400 Bad Request (ExpiredToken)"
    )
