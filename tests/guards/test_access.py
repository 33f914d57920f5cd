"""Tokens and TLS, on real servers. Nothing here listens or connects beyond loopback."""

import asyncio
import pickle
import socket
import ssl
from types import SimpleNamespace

import grpc
import pytest
import trustme
from click.testing import CliRunner
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.guards.waiting import eventually, repeating
from vicinal.cli import main
from vicinal.client import (
    AsyncClient,
    Client,
    InvalidInput,
    PermissionDenied,
    Tls,
    Unauthenticated,
    Unavailable,
)
from vicinal.server import Settings
from vicinal.server.access import Right, right_for
from vicinal.wire.rpcs import SERVICE

ROWS = [[0, 0], [3, 4]]
WRITES = {"Fit", "Upsert", "Delete", "DropModel"}
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
EVERYWHERE = "0.0.0.0:0"  # Only ever given to Settings, which opens no port.


@pytest.fixture(scope="module")
def guarded(serve):
    server = serve(VICINAL_TOKEN="s3cret-full, s3cret-next", VICINAL_READ_TOKEN="s3cret-read")
    with Client(server.address, token="s3cret-full") as client:
        client.fit("m", ROWS)
    return server


def status_of(address, path, header):
    with grpc.insecure_channel(address) as channel:
        try:
            list(channel.stream_stream(path)(iter([b""]), 30, header and [("authorization", header)]))
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


@pytest.mark.parametrize("method", [method.name for method in SERVICE.methods])
def test_every_rpc_needs_a_token_and_every_write_a_full_one(guarded, method):
    def status(header):
        return status_of(guarded.address, f"/{SERVICE.full_name}/{method}", header)

    for header in (
        None,
        "Bearer",
        "Bearer s3cret",
        "Bearer s3cret-full0",
        "Basic s3cret-full",
        "s3cret-full",
    ):
        assert status(header) == "UNAUTHENTICATED"
    answer = status("Bearer s3cret-full")
    assert answer in ("OK", "INVALID_ARGUMENT")
    assert status("bearer s3cret-next") == answer
    is_write = method.removesuffix("Stream") in WRITES
    assert status("Bearer s3cret-read") == ("PERMISSION_DENIED" if is_write else answer)


def test_an_rpc_that_nobody_has_classed_is_a_write():
    assert right_for("Newcomer") is Right.WRITE


def test_health_is_open_and_reflection_is_a_read(guarded):
    with grpc.insecure_channel(guarded.address) as channel:
        health, asked = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckRequest()
        assert health.Check(asked).status == health_pb2.HealthCheckResponse.SERVING
        assert next(health.Watch(asked)).status == health_pb2.HealthCheckResponse.SERVING
    assert status_of(guarded.address, REFLECTION, None) == "UNAUTHENTICATED"
    assert status_of(guarded.address, REFLECTION, "Bearer s3cret-read") == "OK"


def test_both_clients_send_their_token_and_no_message_or_log_shows_one(guarded):
    async def ask(token):
        async with AsyncClient(guarded.address, token=token) as client:
            return await (await client.model("m")).pairwise()

    assert asyncio.run(ask(lambda: "s3cret-read\n")).tolist() == [[0, 5], [5, 0]]
    with pytest.raises(Unauthenticated) as wrong:
        asyncio.run(ask("s3cret-wrong"))
    with Client(guarded.address, token="s3cret-read") as client:
        assert pickle.loads(pickle.dumps(client.model("m"))).query([3, 3], 1).ids == 1
        with pytest.raises(PermissionDenied) as denied:
            client.drop("m")
    with pytest.raises(InvalidInput) as malformed:
        Client(guarded.address, token="s3cret in two")
    shown = [wrong.value, denied.value, malformed.value, Settings(token="s3cret"), guarded.log.read_text()]
    assert "s3cret" not in repr(shown)


def test_a_command_takes_its_token_from_a_variable_or_a_file(guarded, tmp_path):
    def run(*flags, **variables):
        return CliRunner().invoke(main, ["models", "--server", guarded.address, *flags], env=variables)

    (tmp_path / "token").write_text("\ufeff# For reports\r\ns3cret-read\r\n", "utf-8")
    assert "VICINAL_TOKEN" in run().output
    assert run().exit_code == 1
    assert run(VICINAL_TOKEN="s3cret-next,other").exit_code == 0
    assert run(VICINAL_READ_TOKEN="s3cret-read").exit_code == 0
    assert run("--token-file", str(tmp_path / "token"), VICINAL_TOKEN="other").exit_code == 0


def test_a_token_leaves_this_machine_unencrypted_only_on_request():
    """A client connects on its first call, and these make none."""
    with pytest.raises(InvalidInput, match="unencrypted"):
        Client("vicinal.invalid:1", token="s3cret")
    assert Client("vicinal.invalid:1", token="s3cret", tls=False).address


@pytest.mark.parametrize(
    ("given", "needs"),
    [
        ({}, ["--allow-anonymous", "--allow-plaintext"]),
        ({"token": "t"}, ["--allow-plaintext"]),
        ({"allow_anonymous": True}, ["--allow-plaintext"]),
        ({"allow_plaintext": True}, ["--allow-anonymous"]),
        ({"tls_cert": "c", "tls_key": "k"}, ["--allow-anonymous"]),
        ({"tls_cert": "c", "tls_key": "k", "tls_client_ca": "a"}, []),
        ({"tls_cert": "c", "tls_key": "k", "read_token": "t"}, []),
        ({"token": "t", "allow_plaintext": True}, []),
        ({"allow_anonymous": True, "allow_plaintext": True}, []),
    ],
)
@pytest.mark.parametrize("listen", [EVERYWHERE, "[::]:0"])
def test_listening_beyond_loopback_needs_guards_or_their_flags(monkeypatch, listen, given, needs):
    monkeypatch.delattr(socket, "socket")
    try:
        refusal = Settings(listen, **given) and ""
    except InvalidInput as error:
        refusal = str(error)
    assert [flag for flag in ("--allow-anonymous", "--allow-plaintext") if flag in refusal] == needs


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"token": ""}, "VICINAL_TOKEN must hold a token"),
        ({"read_token": "né"}, "VICINAL_READ_TOKEN must hold a token"),
        ({"token_file": "missing"}, "cannot read tokens"),
        ({"token_file": "empty"}, "must hold a token"),
        ({"tls_cert": "cert"}, "both --tls-cert and --tls-key"),
        ({"tls_client_ca": "ca"}, "both --tls-cert and --tls-key"),
        ({"tls_cert": "cert", "tls_key": "missing"}, "cannot read"),
        ({"tls_cert": "cert", "tls_key": "client-key"}, "not a certificate and its"),
        ({"tls_cert": "cert", "tls_key": "key", "tls_client_ca": "empty"}, "does not hold certificates"),
    ],
)
def test_unusable_credentials_stop_the_start(tmp_path, given, cause):
    issue(tmp_path, trustme.CA())
    (tmp_path / "empty").touch()
    given = {name: text if name.endswith("token") else tmp_path / text for name, text in given.items()}
    with pytest.raises(InvalidInput, match=cause):
        (settings := Settings(**given)).access() and settings.tls()


def issue(folder, authority, *trusted):
    """Write each end's files in place, one after another, as a careless rotation would."""
    (folder / "ca").write_bytes(b"".join(each.cert_pem.bytes() for each in (authority, *trusted)))
    for prefix, name in (("", "127.0.0.1"), ("client-", "caller.test")):
        leaf = authority.issue_cert(name, "vicinal.test")
        leaf.private_key_pem.write_to_path(folder / f"{prefix}key")
        leaf.cert_chain_pems[0].write_to_path(folder / f"{prefix}cert")


@pytest.fixture(scope="module")
def secured(serve, tmp_path_factory):
    """A server that needs a client certificate and a token, all from files."""
    folder, authority = tmp_path_factory.mktemp("secrets"), trustme.CA()
    issue(folder, authority)
    (folder / "token").write_text("old")
    files = {"--tls-cert": "cert", "--tls-key": "key", "--tls-client-ca": "ca", "--token-file": "token"}
    server = serve(*(f"{flag}={folder / name}" for flag, name in files.items()))
    tls = Tls(folder / "ca", folder / "client-cert", folder / "client-key")
    return SimpleNamespace(**vars(server), folder=folder, authority=authority, tls=tls)


def models_on(server, tls, token=None):
    token = token or (server.folder / "token").read_text()
    with Client(server.address, token=token, tls=tls, retry_seconds=0) as client:
        return client.models()


def test_each_end_checks_the_other(secured, tmp_path):
    mine = secured.tls
    assert (
        models_on(secured, mine)
        == models_on(secured, Tls(mine.ca, mine.cert, mine.key, "vicinal.test"))
        == []
    )
    issue(tmp_path, trustme.CA())
    strangers = [
        None,
        True,
        mine.ca,
        Tls(mine.ca, tmp_path / "client-cert", tmp_path / "client-key"),
        Tls(tmp_path / "ca", mine.cert, mine.key),
        Tls(mine.ca, mine.cert, mine.key, "other.test"),
    ]
    for tls in strangers:
        with pytest.raises(Unavailable, match="TLS"):
            models_on(secured, tls)
    with pytest.raises(Unauthenticated):
        models_on(secured, mine, "wrong")


def test_a_command_uses_tls(secured):
    files = {"--tls-ca": "ca", "--tls-client-cert": "client-cert", "--tls-client-key": "client-key"}
    flags = [f"{flag}={secured.folder / name}" for flag, name in files.items()]
    variables = {"VICINAL_TOKEN_FILE": str(secured.folder / "token")}
    result = CliRunner().invoke(main, ["models", "--server", secured.address, *flags], env=variables)
    assert (result.exit_code, result.output[:4]) == (0, "name")


def presented(server):
    context = ssl.create_default_context(cafile=server.tls.ca)
    context.load_cert_chain(server.tls.cert, server.tls.key)
    context.set_alpn_protocols(["h2"])
    host, _, port = server.address.partition(":")
    with context.wrap_socket(socket.create_connection((host, int(port))), server_hostname=host) as link:
        return ssl.DER_cert_to_PEM_cert(link.getpeercert(binary_form=True))


def test_tokens_and_certificates_rotate_under_load(secured, tmp_path):
    folder, token, successor = secured.folder, ["old"], trustme.CA()
    issue(tmp_path, secured.authority, successor)
    tls = Tls(tmp_path / "ca", tmp_path / "client-cert", tmp_path / "client-key")

    def refuses_old_token():
        try:
            models_on(secured, tls, "old")
        except Unauthenticated:
            return True

    with (
        Client(secured.address, token=lambda: token[0], tls=tls, retry_seconds=0) as steady,
        repeating(steady.models, lambda: models_on(secured, tls, token[0])),
    ):
        for _ in range(10):
            issue(folder, successor, secured.authority)
            assert presented(secured) == (folder / "cert").read_text()
        (folder / "key").write_text("half written")
        assert models_on(secured, tls) == []
        issue(folder, successor, secured.authority)
        (folder / "token").write_text("old\nnew")
        token[0] = "new"
        assert steady.models() == []
        (folder / "token").write_text("new")
        eventually(refuses_old_token)

    issue(folder, successor)
    with Client(secured.address, token="new", tls=tls, retry_seconds=0.2) as renewed:
        with pytest.raises(Unavailable):
            renewed.models()
        issue(tmp_path, successor)
        assert renewed.models() == []
    assert "PRIVATE KEY" not in secured.log.read_text()
