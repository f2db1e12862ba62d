"""Arbitrary requests to every RPC get an answer or a refusal, and a refused one changes nothing."""

import random
from collections import Counter

import grpc
import pytest
from google.protobuf import text_format
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from tests.api.memory_calls import SERVICE, call
from tests.robustness.arbitrary_messages import Arbitrary, furnish
from tests.robustness.logs import errors_in
from tests.robustness.seeds import SEEDS
from turnkeep.v1.reply_pb2 import StreamReplyRequest

# It goes on past the least until every RPC has accepted a request.
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 60
_REFUSALS = {
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.ALREADY_EXISTS,
    StatusCode.ABORTED,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.PERMISSION_DENIED,
}
# These have the most fields.
_FAVOURED = ("AppendTurn", "AppendTurn", "GetContext", "StreamReply", "ImportRecords", "WatchConversation")
_BOOKKEEPING = ["api_keys", "audit_records", "jobs", "waiters", "watches"]
_TABLES = """
    SELECT table_name FROM information_schema.columns
    JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = 'turnkeep' AND column_name = 'tenant' AND table_type = 'BASE TABLE'
      AND table_name <> ALL($1)
"""
# Under the queue policy, a write rightly waits for as long as the last request's lease lasts.
_END_LEASES = """
    UPDATE turnkeep.conversations SET lease_until = now()
    WHERE tenant = $1 AND reply_policy = 3 AND lease_until > now()
"""


def requests_for(method, arbitrary, rng, oddness):
    requests = [arbitrary.request(method.input_type, oddness)]
    if method.name == "StreamReply":
        if rng.random() < 0.5:
            requests = [StreamReplyRequest(user_id="ana", conversation_id="chat", start={})]
        requests += [arbitrary.request(method.input_type, oddness) for _ in range(3)]
        requests[1:] = [each for each in requests[1:] if oddness or not each.HasField("start")]
    return requests


def send(channel, tenant, method, encoded):
    """On the wire, every kind of call is a stream each way."""
    parse = GetMessageClass(method.output_type).FromString
    rpc = channel.stream_stream(f"/{SERVICE.full_name}/{method.name}", response_deserializer=parse)
    responses = rpc(iter(encoded), metadata=tenant.metadata, timeout=20)
    try:
        return StatusCode.OK, [next(responses)] if method.name == "WatchConversation" else list(responses)
    except grpc.RpcError as error:
        return error.code(), error.details()
    finally:
        responses.cancel()


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_rpc_answers_or_refuses_whatever_it_is_sent(seed, server, database, sql):
    rng, channel, logged = random.Random(seed), server.channel(), len(server.logs)
    tables = [row[0] for row in await sql.fetch(_TABLES, _BOOKKEEPING)]
    # Before anything can refuse them, a write makes its user's key, and a watch registers.
    stored = " UNION ALL ".join(
        f"SELECT md5((to_jsonb(t) - 'watched')::text) FROM turnkeep.{table} t WHERE tenant = $1"
        + (" AND facts_stamp IS NOT NULL" if table == "users" else "")
        for table in tables
    )
    methods = [*SERVICE.methods, *(SERVICE.methods_by_name[name] for name in _FAVOURED * 3)]
    faults, successes = [], Counter()
    for rounds in range(_MOST_ROUNDS):
        if faults or (rounds >= _LEAST_ROUNDS and len(successes) == len(SERVICE.methods)):
            break
        tenant, arbitrary = database.new_tenant(role="admin"), Arbitrary(rng)
        arbitrary.hear(furnish(stub := server.stub(tenant)))
        arbitrary.hear(call(stub, "ListTurns", page_size=1))
        # Erasing comes last, or the others would mostly find nothing.
        for method in sorted(rng.sample(methods, len(methods)), key=lambda each: each.name == "Forget"):
            for oddness in (0, rng.choice((0.05, 0.15, 0.4))):
                requests = requests_for(method, arbitrary, rng, oddness)
                encoded = [request.SerializeToString() for request in requests]
                if oddness and rng.random() < 0.1:
                    encoded[-1] = arbitrary.garbled(encoded[-1])
                await sql.execute(_END_LEASES, tenant.name)
                before = set(await sql.fetch(stored, tenant.name))
                code, answer = send(channel, tenant, method, encoded)
                fault = None
                if code == StatusCode.OK:
                    successes[method.name] += 1
                    for response in answer:
                        arbitrary.hear(response)
                elif code not in _REFUSALS:
                    fault = f"{code}: {answer}"
                # A streamed reply keeps what it had before the message that is refused.
                elif not method.client_streaming and set(await sql.fetch(stored, tenant.name)) != before:
                    fault = f"stored something, and then said {answer}"
                if fault:
                    shown = (text_format.MessageToString(each, as_one_line=True)[:1500] for each in requests)
                    faults.append(f"{method.name} {fault} for {' / '.join(shown)}")
    assert not faults, "\n".join(faults)
    assert errors_in(server.logs[logged:]) == []
    assert set(successes) == set(SERVICE.methods_by_name), "some RPC's validation was never passed"
