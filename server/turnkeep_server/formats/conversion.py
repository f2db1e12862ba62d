"""One block of turns, converted for one provider: what it cannot take goes, and call ids become legal."""

import hashlib
from collections.abc import Sequence, Set
from typing import Any

from turnkeep.v1.context_pb2 import LOSS_KIND_CALL_ID, LOSS_KIND_REASONING, Loss
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, SOURCE_REPAIR, Part, ToolResult, Turn
from turnkeep_server.formats.json_text import parse
from turnkeep_server.formats.pairing import Link, link, pair
from turnkeep_server.formats.provider import Draft, F, Message, Provider

# A part, by its turn and its position there.
_Place = tuple[Draft, int]


def convert(provider: Provider[F], turns: Sequence[Turn], taken: Set[str], strict: bool) -> F:
    """`taken` holds earlier blocks' call ids. The provider's own turns may repeat them unless `strict`."""
    drafts = [Draft(turn, list(turn.parts), turn.native.format == provider.format) for turn in turns]
    wanted = _settle_calls(provider, drafts, taken, strict)
    fragment = provider.encode([message for draft in drafts for message in _messages(provider, draft)])
    fragment.call_ids = frozenset(wanted)
    fragment.taken = frozenset(call_id for call_id in wanted if call_id in taken)
    fragment.strict = strict
    fragment.has_converted_call = any(
        part.HasField("tool_call") for draft in drafts if not draft.own for part in draft.parts
    )
    fragment.losses = tuple(
        Loss(kind=kind, seq=draft.turn.seq, count=count)
        for draft in drafts
        for kind, count in draft.losses.items()
    )
    return fragment


def _settle_calls(provider: Provider[Any], drafts: list[Draft], taken: Set[str], strict: bool) -> set[str]:
    """Gives each call and its result one id that the provider accepts. Returns the ids that were wanted."""
    wanted: set[str] = set()
    for number, ((draft, index), call, answer) in enumerate(_exchanges(drafts)):
        part = draft.parts[index]
        call_id = call.call_id
        repeated = call_id in wanted or (call_id in taken and (strict or not draft.own))
        if part.HasField("opaque"):
            # Only its provider can read such a call, and only its provider knows what a result looks like.
            if not provider.own_block(part) or (answer and not _can_answer_opaque(provider, answer)):
                _leave_out((draft, index), answer)
                continue
        elif not _may_keep(provider, draft, call_id, repeated=repeated):
            # From the turn's place in the conversation, so that every request has the same id.
            digest = hashlib.sha256(f"{draft.turn.seq} {index} {call_id}".encode()).hexdigest()
            call_id = draft.new_ids[index] = f"call_{digest[:24]}"
            draft.lose(LOSS_KIND_CALL_ID)
        if call.call_id:
            wanted.add(call.call_id)
        if answer:
            answer[0].answers[answer[1]] = number
            _address(provider, answer, call_id, call.name)
    return wanted


def _exchanges(drafts: list[Draft]) -> list[tuple[_Place, Link, _Place | None]]:
    calls: dict[_Place, Link] = {}
    results: dict[_Place, Link] = {}
    # Stand-ins come last, since they answer whatever the real results left open.
    for position, draft in sorted(enumerate(drafts), key=lambda item: item[1].turn.source == SOURCE_REPAIR):
        for index, part in enumerate(draft.parts):
            if found := link(part, position):
                (calls if draft.turn.role == ROLE_ASSISTANT else results)[draft, index] = found
    answers = dict(zip(pair(list(calls.values()), list(results.values())), results, strict=True))
    return [(place, call, answers.get(number)) for number, (place, call) in enumerate(calls.items())]


def _may_keep(provider: Provider[Any], draft: Draft, call_id: str, *, repeated: bool) -> bool:
    if not call_id:
        return draft.own or provider.ids_are_optional
    if repeated and (provider.refuses_repeated_ids or not draft.own):
        return False
    return provider.accepts_id(call_id)


def _can_answer_opaque(provider: Provider[Any], answer: _Place) -> bool:
    draft, index = answer
    if draft.parts[index].HasField("opaque"):
        return provider.own_block(draft.parts[index]) is not None
    return draft.turn.source != SOURCE_REPAIR


def _leave_out(*places: _Place | None) -> None:
    for draft, index in filter(None, places):
        draft.parts[index] = Part(text="")
        draft.own = False
        draft.lose()


def _address(provider: Provider[Any], answer: _Place, call_id: str, name: str) -> None:
    draft, index = answer
    part = draft.parts[index]
    if part.HasField("opaque"):
        if provider.own_block(part) and part.opaque.call_id == call_id:
            return
        result = ToolResult(parts=[Part(opaque=part.opaque)])
        result.parts[0].opaque.ClearField("format")
        draft.own = False
    else:
        result = part.tool_result
        # A provider that can do without ids goes by the name, so the result must take its call's.
        if provider.ids_are_optional and result.name != name:
            draft.own = False
        if draft.own and (result.call_id == call_id or (provider.ids_are_optional and not result.call_id)):
            return
    draft.new_ids[index] = call_id
    draft.parts[index] = Part(
        tool_result=ToolResult(name=name or result.name, parts=result.parts, is_error=result.is_error)
    )


def _messages(provider: Provider[Any], draft: Draft) -> list[Message]:
    if draft.own:
        body = parse(draft.turn.native.json)
        if not draft.new_ids:
            return [Message(body, draft, draft.turn.native.json)]
        linked = [index for index, part in enumerate(draft.parts) if link(part, 0)]
        fields = provider.id_fields(body)
        if len(fields) == len(linked) and all(draft.new_ids.values()):
            for index, (holder, key) in zip(linked, fields, strict=True):
                if index in draft.new_ids:
                    holder[key] = draft.new_ids[index]
            return [Message(body, draft)]
        draft.own = False
    for index, call_id in draft.new_ids.items():
        part = Part()
        part.CopyFrom(draft.parts[index])
        (part.tool_call if part.HasField("tool_call") else part.tool_result).call_id = call_id
        draft.parts[index] = part
    for index, part in enumerate(draft.parts):
        # A signature is good only with the provider that issued it, in the message that carried it.
        if part.HasField("reasoning"):
            draft.parts[index] = Part(text="")
            draft.lose(LOSS_KIND_REASONING)
    return [Message(body, draft) for body in provider.write(draft)]
