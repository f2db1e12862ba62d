"""Keys, health and reflection, and how a server starts, sheds load, loses its database and stops."""

import base64

import asyncpg
import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.api.calls import append, append_request, get_context, texts, user
from tests.harness import PATIENCE, refused, wait_until
from turnkeep.v1.memory_service_pb2 import DESCRIPTOR

SERVICE = DESCRIPTOR.services_by_name["MemoryService"]


def is_serving(channel, service=""):
    try:
        response = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=PATIENCE)
    except grpc.RpcError:
        return False
    return response.status == HealthCheckResponse.SERVING


def last_words(server):
    """The one line with which a server refused to start."""
    assert server.process.wait(PATIENCE) != 0
    (line,) = server.logs.strip().splitlines()
    return line


@pytest.mark.parametrize("method", SERVICE.methods_by_name)
def test_every_call_needs_a_valid_key(server, tenant, method):
    call = server.channel().stream_stream(f"/{SERVICE.full_name}/{method}")
    altered = tenant.key[:-2] + ("A" if tenant.key[-2] != "A" else "B") + tenant.key[-1]
    for header in (
        None,
        "",
        "Bearer",
        "Bearer ",
        "Bearer nonsense",
        f"Bearer {altered}",
        f"Basic {tenant.key}",
    ):
        with refused(StatusCode.UNAUTHENTICATED) as failure:
            list(call(iter([b""]), metadata=[] if header is None else [("authorization", header)]))
        assert failure.reason and altered not in failure.message and tenant.key not in failure.message


def test_a_tenants_keys_reach_the_same_data(server, stub, tenant, database):
    append(stub, user("hello"))
    assert texts(get_context(server.stub(database.new_tenant(tenant.name)))) == ["hello"]


def test_health_and_reflection_need_no_key(server):
    channel = server.channel()
    assert is_serving(channel) and is_serving(channel, SERVICE.full_name)
    reflection = ProtoReflectionDescriptorDatabase(channel)
    assert {SERVICE.full_name, "grpc.health.v1.Health"} <= set(reflection.get_services())
    (described,) = reflection.FindFileContainingSymbol(SERVICE.full_name).service
    assert [method.name for method in described.method] == list(SERVICE.methods_by_name)


async def test_calls_past_the_limit_are_shed_and_the_server_recovers(start_server, tenant, gate):
    server = start_server("--max-calls", 2)
    stub = server.stub(tenant)
    await gate.close_at(1)
    held = [stub.AppendTurn.future(append_request(user("held"), user_id=user_id)) for user_id in "ab"]
    gate.wait_for(2)
    with refused(StatusCode.RESOURCE_EXHAUSTED):
        append(stub, user("shed"))
    await gate.open()
    assert [call.result().seqs for call in held] == [[1], [1]]
    assert texts(append(stub, user("taken"), context={}).context) == ["taken"]


def test_a_lost_database_is_unavailable_even_when_warm_and_recovers_alone(start_server, fresh_database):
    server = start_server(database=fresh_database)
    stub, channel = server.stub(fresh_database.new_tenant()), server.channel()
    unseen_key = server.stub(fresh_database.new_tenant())
    append(stub, user("before"), context={})
    with fresh_database.outage():
        for call in (
            lambda: get_context(stub),
            lambda: append(stub, user("during")),
            lambda: get_context(unseen_key),
        ):
            with refused(StatusCode.UNAVAILABLE) as failure:
                call()
            assert failure.reason == "DATABASE_UNAVAILABLE"
        wait_until(lambda: not is_serving(channel), "health to fail")
    wait_until(lambda: is_serving(channel), "health to recover")
    assert texts(append(stub, user("after"), context={}).context) == ["before", "after"]


async def test_sigterm_finishes_the_calls_in_flight_and_takes_no_more(start_server, stub, tenant, gate):
    leaving = start_server()
    await gate.close_at(1)
    held = leaving.stub(tenant).AppendTurn.future(append_request(user("in flight")))
    gate.wait_for(1)
    leaving.process.terminate()
    wait_until(lambda: not is_serving(leaving.channel()), "the server to start draining")
    with refused(StatusCode.UNAVAILABLE):
        wait_until(lambda: not append(leaving.stub(tenant), conversation_id="probe"))
    await gate.open()
    assert held.result().seqs == [1]
    assert leaving.process.wait(PATIENCE) == 0
    assert texts(get_context(stub)) == ["in flight"]


def test_a_wrong_master_key_stops_the_start(start_server, server):
    wrong = base64.b64encode(bytes(32)).decode()
    assert "master key" in last_words(start_server(env={"TURNKEEP_MASTER_KEY": wrong}, wait=False))


def test_a_taken_port_stops_the_start(start_server, server):
    assert server.address in last_words(start_server("--listen", server.address, wait=False))


@pytest.fixture
def unmigrated(postgres):
    """Even on Citus, where `fresh_database` already has its tables."""
    with postgres.new_database(distributed=False) as database:
        yield database


async def test_two_servers_that_migrate_at_once_both_serve(unmigrated, start_server):
    # An uncommitted schema of the same name holds both until they are surely racing.
    rival = await asyncpg.connect(unmigrated.url)
    await rival.execute("BEGIN; CREATE SCHEMA turnkeep")
    servers = [start_server(database=unmigrated, wait=False) for _ in range(2)]
    wait_until(lambda: unmigrated.blocked_statements() == 2, "both servers to begin migrating")
    await rival.close()
    for server in servers:
        server.wait_ready()
    tenant = unmigrated.new_tenant()
    assert [append(server.stub(tenant), user("hi")).seqs for server in servers] == [[1], [2]]


def test_a_newer_schema_stops_the_start(start_server, fresh_database):
    fresh_database.new_tenant()
    fresh_database.query("INSERT INTO turnkeep.migrations (number) VALUES (9999)")
    assert "newer" in last_words(start_server(database=fresh_database, wait=False))
