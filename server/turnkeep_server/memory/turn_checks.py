"""What a turn must look like before it is stored."""

from collections.abc import Mapping, Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    ROLE_TOOL,
    ROLE_UNSPECIFIED,
    ROLE_USER,
    Format,
    Part,
    Role,
    Turn,
)
from turnkeep_server.context.recipe import MAX_BUDGET
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.store.ids import MAX_ID_BYTES

MAX_TURN_BYTES = 16 << 20
MAX_METADATA_BYTES = 64 << 10
MAX_PARTS = 4096

_ROLES = frozenset(Role.values()) - {ROLE_UNSPECIFIED}
_SPEAKERS = {
    "tool_call": ((ROLE_ASSISTANT,), "an assistant turn"),
    "reasoning": ((ROLE_ASSISTANT,), "an assistant turn"),
    "tool_result": ((ROLE_TOOL, ROLE_USER), "a tool or user turn"),
}
_TIMESTAMP_SECONDS = range(-62_135_596_800, 253_402_300_800)


def check_size(size: int, field: str) -> None:
    if size > MAX_TURN_BYTES:
        raise InvalidArgument(
            field,
            f"is {size / 2**20:.1f} MiB ({size:,} bytes); the limit is 16 MiB. "
            "Store the file elsewhere and append its URL.",
        )


def check_label(value: str, field: str) -> None:
    if len(value) > MAX_ID_BYTES // 4 and (size := len(value.encode())) > MAX_ID_BYTES:
        raise InvalidArgument(field, f"is {size} bytes; the limit is {MAX_ID_BYTES}")


def check_metadata(metadata: Mapping[str, str], field: str) -> None:
    size = sum(len(key.encode()) + len(value.encode()) for key, value in metadata.items())
    if size > MAX_METADATA_BYTES:
        raise InvalidArgument(field, f"is {size:,} bytes; the limit is 64 KiB")


def check_time(time: Timestamp, field: str) -> None:
    if time.seconds not in _TIMESTAMP_SECONDS or not 0 <= time.nanos < 10**9:
        raise InvalidArgument(field, "is not a time in the years 1 to 9999; was it given in milliseconds?")


def check_part_count(parts: Sequence[Part], field: str) -> None:
    count = len(parts)
    if count <= MAX_PARTS:
        for part in parts:
            if part.HasField("tool_result"):
                count += len(part.tool_result.parts)
    if count > MAX_PARTS:
        raise InvalidArgument(f"{field}.parts", f"has {count:,} parts; the limit is {MAX_PARTS:,}")


def check_content(turn: Turn, field: str) -> None:
    """For a turn given as neutral parts."""
    role, parts = turn.role, turn.parts[:]
    if role not in _ROLES:
        raise InvalidArgument(f"{field}.role", "must be system, developer, user, assistant or tool")
    if not parts:
        raise InvalidArgument(f"{field}.parts", "is empty; a turn needs at least one part, or `native`")
    check_part_count(parts, field)
    for index, part in enumerate(parts):
        kind = part.WhichOneof("kind")
        if kind in _SPEAKERS and role not in _SPEAKERS[kind][0]:
            raise InvalidArgument(f"{field}.parts[{index}].{kind}", f"belongs in {_SPEAKERS[kind][1]}")
        if role == ROLE_TOOL and kind != "tool_result" and not part.opaque.call_id:
            raise InvalidArgument(
                f"{field}.parts[{index}]", "must be a tool_result, because the role is tool"
            )
        if kind != "text":
            _check_part(part, f"{field}.parts[{index}]")


def _check_part(part: Part, field: str) -> None:
    match part.WhichOneof("kind"):
        case None:
            raise InvalidArgument(field, "is empty; set one of its kinds")
        case "media":
            if part.media.WhichOneof("content") is None:
                raise InvalidArgument(f"{field}.media", "needs a url or data")
            check_label(part.media.mime_type, f"{field}.media.mime_type")
            check_label(part.media.filename, f"{field}.media.filename")
            _check_cost(part.media.token_count, f"{field}.media.token_count")
        case "opaque":
            if part.opaque.format not in Format.values():
                raise InvalidArgument(f"{field}.opaque.format", "is not a format that this server knows")
            _check_cost(part.opaque.token_count, f"{field}.opaque.token_count")
        case "tool_call":
            if not part.tool_call.name:
                raise InvalidArgument(f"{field}.tool_call.name", "is empty; it is required")
            check_label(part.tool_call.name, f"{field}.tool_call.name")
        case "tool_result":
            result = part.tool_result
            if not (result.call_id or result.name):
                raise InvalidArgument(f"{field}.tool_result.call_id", "is empty; set it, or the tool's name")
            check_label(result.name, f"{field}.tool_result.name")
            for index, inner in enumerate(result.parts):
                if inner.WhichOneof("kind") in _SPEAKERS:
                    raise InvalidArgument(
                        f"{field}.tool_result.parts[{index}]", "must be text, media or opaque"
                    )
                _check_part(inner, f"{field}.tool_result.parts[{index}]")


def _check_cost(tokens: int, field: str) -> None:
    if not 0 <= tokens <= MAX_BUDGET:
        raise InvalidArgument(field, f"is {tokens}; it must be from 0 to {MAX_BUDGET:,}")
