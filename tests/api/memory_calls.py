"""Short ways to make any raw call, and to read a context's sections."""

from google.protobuf.message_factory import GetMessageClass

from tests.api.calls import assistant, user, words
from turnkeep.v1.memory_service_pb2 import DESCRIPTOR

SERVICE = DESCRIPTOR.services_by_name["MemoryService"]


def call(stub, method, **fields):
    """A unary RPC, for the conversation "chat" of "ana" unless `fields` say otherwise."""
    request = GetMessageClass(SERVICE.methods_by_name[method].input_type)
    ids = {"user_id": "ana", "conversation_id": "chat"}
    known = {name: value for name, value in ids.items() if name in request.DESCRIPTOR.fields_by_name}
    return getattr(stub, method)(request(**known | fields))


def chatter(exchanges, start=0):
    """Exchanges of about 50 tokens, each with its own number."""
    for number in range(start, start + exchanges):
        yield user(f"Order {number} is due on day {number % 28 + 1}. Can you check it?{words(5)}")
        yield assistant(f"Checked.{words(15)}")


def section(context, source):
    """The text of the context's turns from one source."""
    return "".join(part.text for turn in context.turns if turn.source == source for part in turn.parts)


def losses(context):
    return {loss.kind: loss.count for loss in context.losses}
