"""Requests built from descriptors: mostly plausible, so that the odd value in them gets past validation."""

import base64
import json
import math
from collections import defaultdict

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

from tests.api.calls import append, system, tool_calls, tool_result
from tests.api.memory_calls import call, chatter
from tests.robustness import arbitrary_json
from tests.sequence_rules import HISTORY_KEYS

_TEXTS = (
    *("", " ", "\0", "a\0b", "%", "*", "'; --", "\\", "\n", "{"),
    *("\u202e", "\U0010ffff", "İß", "<|endoftext|>"),
    *("x" * 256, "x" * 257, "語" * 85, "語" * 86, "é" * 1024, " " * 5000, "word " * 14_000),
)
_NUMBERS = (0, 1, -1, 2, 7, 100, 1000, 1001, 3600, 2_000_000, 999_999_999, 253_402_300_799, -62_135_596_800)
_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -1.0, 1e-320, 0.25, 8.0, 1e308)
_BITS = {Field.CPPTYPE_INT32: 31, Field.CPPTYPE_INT64: 63}
_PLAUSIBLE = {
    "user_id": ("ana", "ana", "ana", "ana", "bo"),
    "conversation_id": ("chat", "chat", "chat", "chat", "other", "new"),
    "project_id": ("team",),
    "tokenizer": ("", "cl100k_base", "anthropic", "gemini"),
    "paths": ("title", "metadata", "reply_policy", "*"),
    "arguments": ("{}", '{"a": 1}'),
    "json": ('{"type": "other"}',),
    "token_budget": (30, 300, 8000),
    "token_multiplier": (0.25, 1.5),
    "seconds": (3600,),
}
_USUALLY_SET = {
    *("user_id", "conversation_id", "project_id", "seq", "text", "query", "key", "fact_id", "decision_id"),
    *("enabled", "turn", "turns", "parts", "role", "action", "format", "json", "name", "call_id", "records"),
    *("Lease.id", "UpdateLeaseRequest.lease"),
}
# The field of a response whose value a field of a request takes.
_LEARNED = {"page_token": "next_page_token", "resume_token": "resume_token", "fact_id": "id"}


def furnish(stub):
    """Stores what plausible requests name. Returns the answer that holds a fact's id."""
    for user_id in ("ana", "bo"):
        call(stub, "AddProjectMember", user_id=user_id, project_id="team")
    turns = (system("Be brief."), *chatter(3), tool_calls("1"), tool_result("1", "Found."), *chatter(1))
    append(stub, *turns, project_id="team")
    append(stub, *chatter(1), parent_seq=9)
    append(stub, *chatter(2), conversation_id="other")
    call(stub, "SetFactsEnabled", enabled=True)
    call(stub, "AddDecision", text="Orders ship on Monday.")
    call(stub, "PutSummary", text="Ana asked about orders.", through_seq=3)
    call(stub, "PromoteFact", project_id="team", key="order-1", text="It is late.")
    return call(stub, "AddFact", text="Ana has an order.", source={"conversation_id": "chat", "seq": 2})


class Arbitrary:
    def __init__(self, rng):
        self._rng = rng
        self._oddness = 0
        self._heard = defaultdict(list)

    def request(self, descriptor, oddness):
        """`oddness` is the chance that each value is an edge case."""
        self._oddness = oddness
        request = GetMessageClass(descriptor)()
        self._fill(request, 0)
        return request

    def hear(self, response):
        for field, value in response.ListFields():
            if field.name in (*_LEARNED.values(), "records"):
                self._heard[field.name] = [*self._heard[field.name][-2:], value]
            elif field.message_type and not field.is_repeated:
                self.hear(value)

    def garbled(self, encoded):
        """Cut short, overwritten or extended, so that it may not decode."""
        start = self._rng.randrange(len(encoded) + 1)
        rest = encoded[start + self._rng.choice((0, 1, len(encoded))) :]
        return encoded[:start] + self._rng.randbytes(self._rng.randrange(3)) + rest

    def _odd(self):
        return self._rng.random() < self._oddness

    def _fill(self, message, depth):
        rng, descriptor = self._rng, message.DESCRIPTOR
        if descriptor.name == "Native" and not self._odd():
            message.format = rng.choice(list(HISTORY_KEYS))
            body = rng.choice(arbitrary_json.messages(rng, message.format))
            message.json = arbitrary_json.written(arbitrary_json.damaged(rng, body, 2 * self._odd()))
            return
        choices = [oneof.fields for oneof in descriptor.oneofs if len(oneof.fields) > 1]
        fields = [rng.choice((each[0], rng.choice(each))) for each in choices if not self._odd()]
        for field in descriptor.fields:
            usual = not _USUALLY_SET.isdisjoint((field.name, f"{descriptor.name}.{field.name}"))
            if not any(field in each for each in choices) and (usual or rng.random() < 0.2) != self._odd():
                fields.append(field)
        for field in fields:
            if depth < 6 or not field.message_type:
                self._set(message, field, depth)

    def _set(self, message, field, depth):
        value, count = getattr(message, field.name), self._rng.choice((1, 1, 2, 3))
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, item = field.message_type.fields
            value.update({self._scalar(key): self._scalar(item) for _ in range(count)})
        elif field.message_type and field.is_repeated:
            if (heard := self._heard[field.name]) and self._rng.random() < 0.8:
                value.extend(self._rng.choice(heard))
                for each in value:
                    self._damage(each, depth + 1)
            else:
                for _ in range(count):
                    self._fill(value.add(), depth + 1)
        elif field.message_type:
            value.SetInParent()
            self._fill(value, depth + 1)
        elif field.is_repeated:
            value.extend(self._scalar(field) for _ in range(count))
        else:
            setattr(message, field.name, self._scalar(field))

    def _damage(self, message, depth):
        if self._odd():
            oddness, self._oddness = self._oddness, 0.5
            self._set(message, self._rng.choice(message.DESCRIPTOR.fields), depth)
            self._oddness = oddness
        for field, value in message.ListFields():
            if field.message_type and not field.message_type.GetOptions().map_entry:
                for each in value if field.is_repeated else [value]:
                    self._damage(each, depth + 1)

    def _scalar(self, field):
        rng, odd = self._rng, self._odd()
        if heard := self._heard[_LEARNED.get(field.name)]:
            return self._forged(rng.choice(heard)) if odd else rng.choice(heard)
        if not odd and field.name in _PLAUSIBLE:
            return rng.choice(_PLAUSIBLE[field.name])
        if field.enum_type:
            known = list(field.enum_type.values_by_number)
            return rng.choice((0, -1, len(known), 2**31 - 1) if odd else known[1:])
        if field.type == Field.TYPE_STRING:
            return rng.choice(_TEXTS) if odd else f"order-{rng.randrange(30)}"
        if field.type == Field.TYPE_BYTES:
            return rng.randbytes(rng.randrange(20))
        if field.type == Field.TYPE_BOOL:
            return rng.random() < 0.8
        if field.cpp_type not in _BITS:
            return rng.choice(_FLOATS)
        return self._edge(_BITS[field.cpp_type]) if odd else rng.randint(1, 4)

    def _edge(self, bits):
        return self._rng.choice(
            [2**bits - 1, -(2**bits), *(each for each in _NUMBERS if abs(each) < 2**bits)]
        )

    def _forged(self, token):
        """A page token that is well formed, with one value of its position changed."""
        try:
            position = json.loads(base64.urlsafe_b64decode(token))
            other = self._rng.choice((self._edge(63), self._edge(63), arbitrary_json.value(self._rng)))
            position[self._rng.randrange(1, len(position))] = other
        except (ValueError, TypeError):
            return self._rng.choice(_TEXTS)
        return base64.urlsafe_b64encode(arbitrary_json.written(position).encode()).decode()
