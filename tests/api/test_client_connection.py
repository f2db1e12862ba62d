"""How the Python client finds its server, secures the channel and retries."""

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import trustme

import turnkeep
from tests.api.calls import MIB, texts, user
from turnkeep import TLS, Client


class Relay(grpc.GenericRpcHandler):
    """Passes calls on to a server, and loses the first replies."""

    def __init__(self, upstream, lose, code):
        self.upstream, self.lose, self.code, self.calls = upstream, lose, code, 0

    def service(self, details):
        def forward(request, context):
            self.calls += 1
            key = [pair for pair in details.invocation_metadata if pair.key == "authorization"]
            response = self.upstream.unary_unary(details.method)(request, metadata=key)
            if self.calls <= self.lose:
                context.abort(self.code, "the reply was lost")
            return response

        return grpc.unary_unary_rpc_method_handler(forward)


@pytest.fixture
def start_relay(server):
    with contextlib.ExitStack() as stack:

        def start(lose=0, code=grpc.StatusCode.UNAVAILABLE, credentials=None):
            relay = Relay(server.channel(), lose, code)
            front = grpc.server(ThreadPoolExecutor(2), [relay])
            any_port = "127.0.0.1:0"
            port = (
                front.add_secure_port(any_port, credentials)
                if credentials
                else front.add_insecure_port(any_port)
            )
            relay.address = f"127.0.0.1:{port}"
            front.start()
            stack.callback(front.stop, 0)
            return relay

        yield start


@pytest.fixture
def dead_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture(autouse=True)
def data_dir(monkeypatch, tmp_path):
    monkeypatch.delenv("TURNKEEP_ADDRESS", raising=False)
    monkeypatch.delenv("TURNKEEP_API_KEY", raising=False)
    monkeypatch.setenv("TURNKEEP_DATA_DIR", str(tmp_path))
    return tmp_path


def say(client, message="Hello", **arguments):
    return list(client.conversation("ana", "chat").append(message, **arguments).seqs)


@pytest.mark.parametrize("size", [10, MIB])
def test_an_append_whose_reply_is_lost_is_retried_and_stored_once(start_relay, client, tenant, size):
    relay = start_relay(lose=2)
    with Client(relay.address, tenant.key) as flaky:
        assert say(flaky, user("Hello", metadata={"k": "v"}) if size < MIB else "word " * (size // 5)) == [1]
    assert (relay.calls, client.conversation("ana", "chat").get_context().head_seq) == (3, 1)


async def test_the_async_client_retries_too(start_relay, tenant):
    relay = start_relay(lose=1)
    async with turnkeep.AsyncClient(relay.address, tenant.key) as flaky:
        assert texts(await flaky.conversation("ana", "chat").append_and_get_context("Hello")) == ["Hello"]
    assert relay.calls == 2


def test_an_overloaded_server_is_not_sent_the_call_again(start_relay, tenant):
    relay = start_relay(lose=1, code=grpc.StatusCode.RESOURCE_EXHAUSTED)
    with Client(relay.address, tenant.key) as client, pytest.raises(turnkeep.Overloaded):
        say(client)
    assert relay.calls == 1


def test_a_server_that_was_up_gets_more_attempts_than_grpc_allows(start_relay, tenant):
    relay = start_relay()
    with Client(relay.address, tenant.key) as client:
        say(client)
        relay.lose = relay.calls + 6
        assert say(client) == [2]


def test_a_restart_of_the_server_is_ridden_out(start_server, tenant):
    server = start_server()
    with Client(server.address, tenant.key) as client:
        say(client)
        server.kill()
        server.launch()
        assert say(client) == [2]


def test_a_server_that_is_not_there_is_named_before_the_deadline(dead_address):
    with Client(dead_address, "key") as client, pytest.raises(turnkeep.Unavailable, match=dead_address):
        say(client)


async def test_a_call_ends_at_its_deadline(server, client, tenant, gate):
    await gate.close_at(1)
    with pytest.raises(turnkeep.DeadlineExceeded):
        say(client, timeout=0.1)
    with Client(server.address, tenant.key, timeout=0.1) as hasty, pytest.raises(TimeoutError):
        say(hasty)


def test_a_wrong_key_is_refused(server):
    with Client(server.address, "wrong") as client, pytest.raises(turnkeep.Unauthenticated):
        say(client)


def test_a_closed_client_says_so(client):
    say(client)
    client.close()
    with pytest.raises(turnkeep.ConfigurationError, match="closed"):
        say(client)


def test_a_local_server_is_called_with_the_data_folders_key_and_never_through_a_proxy(
    server, tenant, data_dir, monkeypatch, dead_address
):
    with pytest.raises(turnkeep.ConfigurationError, match="turnkeep serve"):
        Client(server.address)
    (data_dir / "api.key").write_text(f"{tenant.key}\n")
    monkeypatch.setenv("grpc_proxy", f"http://{dead_address}")
    monkeypatch.setenv("no_grpc_proxy", "")
    with Client(server.address) as client:
        assert say(client) == [1]


@pytest.mark.parametrize(
    "address", ["turnkeep.invalid:1", "127.0.0.1.invalid:1", "localhost:1@turnkeep.invalid:1"]
)
def test_the_local_key_is_not_used_for_another_host(data_dir, address):
    (data_dir / "api.key").write_text("local")
    # Making a client opens no connection.
    with pytest.raises(turnkeep.ConfigurationError, match="TURNKEEP_API_KEY"):
        Client(address)


@pytest.mark.parametrize("key", ["", "sec\nret", "secrét"])
def test_an_unusable_key_is_refused_without_being_shown(data_dir, dead_address, key):
    (data_dir / "api.key").write_text("local")
    with pytest.raises(turnkeep.ConfigurationError) as caught:
        Client(dead_address, key)
    assert "sec" not in str(caught.value)


@pytest.mark.parametrize("mutual", [False, True])
def test_tls_connects_only_when_both_sides_are_trusted(start_relay, tenant, tmp_path, mutual):
    authority = trustme.CA()
    ours, theirs = authority.issue_cert("client.invalid"), authority.issue_cert("127.0.0.1")
    files = {"ca": authority.cert_pem, "cert": ours.cert_chain_pems[0], "key": ours.private_key_pem}
    for name, pem in files.items():
        pem.write_to_path(tmp_path / name)
    pair = theirs.private_key_pem.bytes(), theirs.cert_chain_pems[0].bytes()
    relay = start_relay(credentials=grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), mutual))
    one_way, two_way = TLS(ca=tmp_path / "ca"), TLS(**{name: tmp_path / name for name in files})
    too_little, enough = (one_way, two_way) if mutual else (True, one_way)

    with Client(relay.address, tenant.key, tls=too_little) as client, pytest.raises(turnkeep.Unavailable):
        say(client)
    with Client(relay.address, tenant.key, tls=enough) as client:
        assert say(client) == [1]


@pytest.mark.parametrize(
    ("tls", "cause"), [(TLS(ca="missing.pem"), "missing.pem"), (TLS(cert="c.pem"), "both")]
)
def test_incomplete_tls_settings_are_refused_at_once(dead_address, tls, cause):
    with pytest.raises(turnkeep.ConfigurationError, match=cause):
        Client(dead_address, "key", tls=tls)
