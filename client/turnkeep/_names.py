"""The API's enum values under short names: "user" for ROLE_USER."""

from typing import Any, Literal

from turnkeep.errors import InvalidArgument
from turnkeep.v1.context_pb2 import Trim
from turnkeep.v1.conversation_pb2 import ReplyPolicy
from turnkeep.v1.turn_pb2 import Format, Role

RoleName = Literal["system", "developer", "user", "assistant", "tool"] | Role
FormatName = Literal["openai_chat", "openai_responses", "anthropic", "gemini"] | Format
PolicyName = Literal["allow", "reject", "queue"] | ReplyPolicy
TrimName = Literal["stable", "fill"] | Trim


class Names(dict[object, Any]):
    """Looks up an enum's value by its short name. The value itself works too, and None is "unspecified"."""

    def __init__(self, field: str, enum: Any) -> None:
        self._field = field
        self._short = {name.removeprefix(f"{field.upper()}_").lower(): n for name, n in enum.items() if n}
        super().__init__({None: 0, **self._short, **{n: n for n in enum.values()}})

    def __missing__(self, name: object) -> Any:
        raise InvalidArgument.about(self._field, f"must be one of {', '.join(self._short)}")


ROLES = Names("role", Role)
FORMATS = Names("format", Format)
POLICIES = Names("reply_policy", ReplyPolicy)
TRIMS = Names("trim", Trim)
