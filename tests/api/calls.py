"""Short ways to write turns and raw calls. By default they concern the conversation "chat" of "ana"."""

from turnkeep.v1.context_pb2 import ContextOptions
from turnkeep.v1.memory_pb2 import AppendTurnRequest, ForgetRequest, GetContextRequest
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_SYSTEM, ROLE_TOOL, ROLE_USER, Part, Turn

MIB = 2**20


def user(text, **fields):
    return Turn(role=ROLE_USER, parts=[Part(text=text)], **fields)


def assistant(text, **fields):
    return Turn(role=ROLE_ASSISTANT, parts=[Part(text=text)], **fields)


def system(text, **fields):
    return Turn(role=ROLE_SYSTEM, parts=[Part(text=text)], **fields)


def tool_calls(*call_ids, arguments="{}", **fields):
    calls = [{"call_id": call_id, "name": "search", "arguments": arguments} for call_id in call_ids]
    return Turn(role=ROLE_ASSISTANT, parts=[Part(tool_call=call) for call in calls], **fields)


def tool_result(call_id, *parts, **fields):
    parts = [Part(text=part) if isinstance(part, str) else part for part in parts]
    return Turn(role=ROLE_TOOL, parts=[Part(tool_result={"call_id": call_id, "parts": parts})], **fields)


def words(count):
    """Text of exactly `count` tokens."""
    return " word" * count


def append_request(*turns, user_id="ana", conversation_id="chat", **fields):
    return AppendTurnRequest(user_id=user_id, conversation_id=conversation_id, turns=turns, **fields)


def append(stub, *turns, **fields):
    return stub.AppendTurn(append_request(*turns, **fields))


def get_context(stub, user_id="ana", conversation_id="chat", **options):
    request = GetContextRequest(
        user_id=user_id, conversation_id=conversation_id, options=ContextOptions(**options)
    )
    return stub.GetContext(request).context


def forget(stub, user_id="ana", **target):
    return stub.Forget(ForgetRequest(user_id=user_id, **target)).existed


def texts(context):
    return [part.text for turn in context.turns for part in turn.parts]


def seqs(context):
    return [turn.seq for turn in context.turns]
