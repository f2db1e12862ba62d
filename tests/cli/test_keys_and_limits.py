"""`turnkeep keys` and `turnkeep limits`, beside running servers."""

import os

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from grpc import StatusCode
from grpc_status import rpc_status

from tests.api.calls import append, get_context, user
from tests.harness import refused, wait_until
from turnkeep_server.errors import Overloaded
from turnkeep_server.rpc import authentication
from turnkeep_server.rpc.throttle import SHARED_BYTES, Throttle


def failure_of(stub):
    try:
        get_context(stub)
    except grpc.RpcError as error:
        return error
    return None


def test_a_revoked_key_stops_working_on_every_warm_server(two_servers, database, cli, refusal):
    tenant = database.new_tenant("red\x1b[31m tenant")
    spare, at = database.new_tenant(tenant.name), ("--database-url", database.url)
    stubs = [server.stub(tenant) for server in two_servers]
    for stub in stubs:
        append(stub, user("hello"))
    assert cli("keys", "revoke", tenant.key, *at).returncode == 0
    _, revoked, live = cli("keys", "list", "--tenant", tenant.name, *at).stdout.splitlines()
    assert tenant.key.startswith(revoked.split()[0]) and tenant.key not in revoked and "\x1b" not in revoked
    assert revoked.endswith("Z") and live.endswith("-")
    assert "no key with that id" in refusal("keys", "revoke", "tk_000000000000", *at)
    for stub in stubs:
        assert wait_until(lambda stub=stub: failure_of(stub)).code() == StatusCode.UNAUTHENTICATED
    assert not failure_of(two_servers[0].stub(spare))


async def test_a_key_is_trusted_for_under_five_seconds(monkeypatch):
    class Keys:
        async def find(self, key):
            return "caller"

    authenticator = authentication.Authenticator(Keys())
    await authenticator.verify("Bearer key")
    assert authenticator.trusted("Bearer key")
    # Open streams are checked once a second, which takes the fifth.
    later = authentication.time.monotonic() + 4
    with monkeypatch.context() as patch:
        patch.setattr(authentication.time, "monotonic", lambda: later)
        assert not authenticator.trusted("Bearer key")


def test_a_limit_is_set_and_lifted_without_a_restart(server, stub, tenant, other_tenant, database, cli):
    other, flags = server.stub(other_tenant), ("--tenant", tenant.name, "--database-url", database.url)
    for each in (stub, other):
        append(each, user("hello"))
    assert cli("limits", "set", "--calls-per-second", 1, *flags).returncode == 0
    assert cli("limits", "list", *flags[2:]).stdout.split()[2:] == [tenant.name, "1"]
    error, retry = wait_until(lambda: failure_of(stub)), RetryInfo()
    with refused(StatusCode.RESOURCE_EXHAUSTED) as failure:
        raise error
    assert any(detail.Unpack(retry) for detail in rpc_status.from_call(error).details)
    assert failure.reason == "RATE_LIMITED"
    assert 0 < retry.retry_delay.ToMilliseconds() == int(failure.facts["retry_delay_ms"]) <= 1000
    assert not any(failure_of(other) for _ in range(20))
    assert cli("limits", "remove", *flags).returncode == 0
    wait_until(lambda: not any(failure_of(stub) for _ in range(20)))


async def test_workers_share_one_allowance_of_a_seconds_burst_and_then_the_rate(tmp_path):
    class Limits:
        async def all(self):
            return {"acme": 100, "zenith": 3}

    with (tmp_path / "memory").open("w+b") as memory:
        os.ftruncate(memory.fileno(), SHARED_BYTES)
        workers = [Throttle(Limits(), memory.fileno()) for _ in range(2)]
    for worker in workers:
        await worker.refresh()
    for tenant, now, calls in (
        ("acme", 1e6, 100),
        ("zenith", 1e6, 3),
        ("acme", 1e6 + 0.25, 25),
        ("acme", 2e6, 100),
    ):
        for number in range(calls):
            workers[number % 2].admit(tenant, now)
        for worker in workers:
            with pytest.raises(Overloaded):
                worker.admit(tenant, now)
