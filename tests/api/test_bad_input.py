"""Bad input is refused with the field's name and stores nothing. Input at a limit is accepted."""

import pytest
from grpc import StatusCode

from tests.api.calls import MIB, append, assistant, forget, get_context, texts, tool_result, user
from tests.harness import refused
from turnkeep.v1.memory_pb2 import StreamContextRequest
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_TOOL, ROLE_USER, Part, Turn

SECRET = "what the user said"
BAD_IDS = {"empty": "", "NUL": "a\0b", "257 bytes": "x" * 257, "129 two-byte letters": "é" * 129}


def having(role, **part):
    return Turn(role=role, parts=[Part(**part)])


BAD_TURNS = {
    "no role": ("role", Turn(parts=[Part(text=SECRET)])),
    "unknown role": ("role", having(99, text=SECRET)),
    "no parts": ("parts", Turn(role=ROLE_USER)),
    "empty part": ("parts", having(ROLE_USER)),
    "4,097 parts": ("parts", Turn(role=ROLE_USER, parts=[Part(text="")] * 4097)),
    "4,097 parts with those of a result": ("parts", tool_result("a", *[""] * 4096)),
    "NUL in the id": ("id", user(SECRET, id="a\0")),
    "long id": ("id", user(SECRET, id="x" * 257)),
    "long name": ("name", user(SECRET, name="x" * 257)),
    "long model": ("model", user(SECRET, model="x" * 257)),
    "long prompt version": ("prompt_version", user(SECRET, prompt_version="x" * 257)),
    "large metadata": ("metadata", user(SECRET, metadata={SECRET: "x" * 65537})),
    "impossible time": ("created_at", user(SECRET, created_at={"seconds": 2**60})),
    "a user's call": ("parts", having(ROLE_USER, tool_call={"name": "f"})),
    "a user's reasoning": ("parts", having(ROLE_USER, reasoning={"text": SECRET})),
    "an assistant's result": ("parts", having(ROLE_ASSISTANT, tool_result={"call_id": "a"})),
    "a call with no name": ("parts", having(ROLE_ASSISTANT, tool_call={"arguments": SECRET})),
    "a result of no call": ("parts", having(ROLE_TOOL, tool_result={})),
    "a call inside a result": ("parts", tool_result("a", Part(tool_call={"name": "f"}))),
    "media with no content": ("parts", having(ROLE_USER, media={"mime_type": "image/png"})),
    "media of negative cost": ("parts", having(ROLE_USER, media={"url": SECRET, "token_count": -1})),
    "opaque of negative cost": ("parts", having(ROLE_USER, opaque={"json": "{}", "token_count": -1})),
}

BAD_OPTIONS = [
    ("token_budget", 0),
    ("token_budget", -1),
    ("token_budget", 2_000_001),
    ("reserve_tokens", -1),
    ("reserve_tokens", 8000),
    ("recall_tokens", -1),
    ("recall_tokens", 8001),
    ("tokenizer", "unheard_of"),
    ("trim", 99),
    ("format", 99),
    ("token_multiplier", 0.0),
    ("token_multiplier", float("nan")),
    pytest.param("query", "x" * 65537, id="query-long"),
]


def assert_invalid(field, call):
    with refused(StatusCode.INVALID_ARGUMENT) as failure:
        call()
    assert field in failure.facts["field"]
    assert failure.reason and failure.facts["field"] in failure.message
    assert SECRET not in repr(failure)
    return failure


def assert_nothing_stored(stub):
    assert not forget(stub, conversation_id="chat")


def stream(stub, user_id="ana", conversation_id="chat", **options):
    request = StreamContextRequest(user_id=user_id, conversation_id=conversation_id, options=options)
    return list(stub.StreamContext(request))


@pytest.fixture(scope="module")
def tenant(database):
    """One for all cases: making a key costs more than a case does."""
    return database.new_tenant()


@pytest.fixture(autouse=True)
def no_leftovers(stub):
    yield
    forget(stub, everything=True)


@pytest.mark.parametrize(("field", "turn"), BAD_TURNS.values(), ids=BAD_TURNS)
def test_a_bad_turn_is_named_and_takes_its_request_with_it(stub, field, turn):
    assert_invalid(f"turns[1].{field}", lambda: append(stub, user("fine"), turn))
    assert_nothing_stored(stub)


@pytest.mark.parametrize("field", ["user_id", "conversation_id"])
@pytest.mark.parametrize("bad", BAD_IDS.values(), ids=BAD_IDS)
def test_a_bad_id_is_refused_by_every_call(stub, field, bad):
    ids = {"user_id": "ana", "conversation_id": "chat", field: bad}
    assert_invalid(field, lambda: append(stub, user(SECRET), **ids))
    for call in (get_context, stream, forget):
        assert_invalid(field, lambda call=call: call(stub, **ids))


@pytest.mark.parametrize(("field", "value"), BAD_OPTIONS)
def test_a_bad_option_is_refused_by_every_call(stub, field, value):
    assert_invalid(field, lambda: append(stub, user(SECRET), context={field: value}))
    assert_nothing_stored(stub)
    append(stub, user(SECRET))
    assert_invalid(field, lambda: get_context(stub, **{field: value}))
    assert_invalid(field, lambda: stream(stub, **{field: value}))


@pytest.mark.parametrize("count", [0, 1001])
def test_an_append_holds_1_to_1000_turns(stub, count):
    assert_invalid("turns", lambda: append(stub, *[user("hi")] * count))
    assert_nothing_stored(stub)


def test_one_id_for_two_different_turns_of_a_request_stores_nothing(stub):
    assert_invalid("turns[1].id", lambda: append(stub, user("one", id="t"), assistant("two", id="t")))
    assert_nothing_stored(stub)


def test_a_negative_expected_head_is_refused(stub):
    assert_invalid("expected_head_seq", lambda: append(stub, user("hi"), expected_head_seq=-1))


def test_an_aborted_first_append_creates_no_conversation(stub):
    with refused(StatusCode.ABORTED) as failure:
        append(stub, user("hi"), expected_head_seq=3)
    assert failure.facts["head_seq"] == "0"
    assert_nothing_stored(stub)


@pytest.mark.parametrize("target", [{}, {"everything": False}], ids=str)
def test_forget_needs_to_be_told_what(stub, target):
    append(stub, user("kept"))
    assert_invalid("", lambda: forget(stub, **target))
    assert texts(get_context(stub)) == ["kept"]


def test_a_turn_or_instructions_past_16_mib_are_refused(stub):
    text = "x" * (16 * MIB + 1)
    assert "16 MiB" in assert_invalid("turns[1]", lambda: append(stub, user("fine"), user(text))).message
    assert_invalid("instructions", lambda: append(stub, user("fine"), context={"instructions": text}))
    assert_nothing_stored(stub)


def test_a_request_past_32_mib_is_refused(stub):
    assert "32 MiB" in assert_invalid("request", lambda: append(stub, *[user("x" * (11 * MIB))] * 3)).message
    assert_nothing_stored(stub)


def test_bytes_that_are_no_request_are_refused_as_bad_input(server, tenant):
    call = server.channel().unary_unary("/turnkeep.v1.MemoryService/AppendTurn")
    invalid_utf8 = b"\x0a\x02\xff\xfe"
    for request in (b"\xff\xff\xff", invalid_utf8):
        with refused(StatusCode.INVALID_ARGUMENT):
            call(request, metadata=tenant.metadata)


def test_input_at_every_limit_is_accepted(stub):
    ids = {"user_id": "é" * 128, "conversation_id": "c" * 256}
    widest = Turn(id="t" * 256, name="n" * 256, role=ROLE_USER, parts=[Part(text="")] * 4096)
    assert append(stub, widest, *[user("hi")] * 999, **ids).seqs == list(range(1, 1001))
    assert len(get_context(stub, **ids, token_budget=2_000_000).turns) == 1000
