"""What each provider's module supplies, and the stages that a turn passes through on its way out.

A stored turn becomes a `Draft`, a draft becomes `Message`s, and a block's messages are encoded once as a
`Fragment`. A request is a join of fragments.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from turnkeep.v1.context_pb2 import LOSS_KIND_UNSUPPORTED_PART, Loss, LossKind
from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    ROLE_DEVELOPER,
    ROLE_SYSTEM,
    ROLE_USER,
    Format,
    Part,
    Role,
    ToolResult,
    Turn,
)
from turnkeep_server.formats.json_text import MAX_ENTRIES, Json, Malformed, dump, objects, parse, string

# Stand-ins for a user turn that a provider requires and the history lacks.
OPENING = "(start of conversation)"
EMPTY = "(empty)"


class View(NamedTuple):
    """The neutral view of a provider's message."""

    role: Role
    parts: list[Part]
    name: str = ""


@dataclass(slots=True, eq=False)
class Message:
    body: Json
    draft: "Draft"
    # The stored JSON, for as long as `body` equals it.
    verbatim: str = ""

    def replace(self, **fields: object) -> "Message":
        return Message({**self.body, **fields}, self.draft)

    def encode(self) -> bytes:
        return self.verbatim.encode() or dump(self.body)


@dataclass(slots=True, eq=False)
class Draft:
    turn: Turn
    parts: list[Part]
    # Whether the turn goes out as its native JSON, and not as a conversion of `parts`.
    own: bool
    # New call ids, by position in `parts`.
    new_ids: dict[int, str] = field(default_factory=dict)
    # Which of the block's calls each result answers, by position in `parts`.
    answers: dict[int, int] = field(default_factory=dict)
    losses: Counter[LossKind] = field(default_factory=Counter)

    @property
    def is_system(self) -> bool:
        return self.turn.role in (ROLE_SYSTEM, ROLE_DEVELOPER)

    def lose(self, kind: LossKind = LOSS_KIND_UNSUPPORTED_PART) -> None:
        self.losses[kind] += 1

    def convert(self, parts: Iterable[Part], write: Callable[[Part], Json | None]) -> list[Json]:
        """The parts that `write` has a form for. Any other is a loss, unless it is empty text."""
        written = []
        for part in parts:
            if part.HasField("text") and not part.text:
                continue
            if (block := write(part)) is None:
                self.lose()
            else:
                written.append(block)
        return written

    def spoken_parts(self) -> list[Part]:
        """The parts, for a format with no field for the speaker: a user's name goes before the text."""
        if not self.turn.name:
            return self.parts
        for index, part in enumerate(self.parts):
            if part.text and self.turn.role == ROLE_USER:
                named = Part(text=f"{self.turn.name}: {part.text}")
                return [*self.parts[:index], named, *self.parts[index + 1 :]]
        if not any(part.HasField("tool_result") for part in self.parts):
            self.lose()
        return self.parts


@dataclass(slots=True, eq=False)
class Fragment:
    messages: tuple[bytes, ...] = ()
    # What the block puts in the request's field for the system prompt.
    system: bytes = b""
    losses: tuple[Loss, ...] = ()
    # The call ids that the block would like to keep, and those of them that earlier blocks had taken.
    call_ids: frozenset[str] = frozenset()
    taken: frozenset[str] = frozenset()
    # Whether its own turns had to give up those ids, and whether it holds a call from elsewhere.
    strict: bool = False
    has_converted_call: bool = False


F = TypeVar("F", bound=Fragment)


class Provider(ABC, Generic[F]):
    format: Format
    history_key: str
    # Whether the provider may refuse a repeated call id, so that its own turns can need new ones too.
    refuses_repeated_ids = False
    ids_are_optional = False

    @abstractmethod
    def read(self, body: Json) -> View: ...

    def split(self, request: Json) -> list[Json]:
        """A request's messages, with its system prompt as the first."""
        return objects(request, self.history_key, math.inf)

    @abstractmethod
    def accepts_id(self, call_id: str) -> bool: ...

    @abstractmethod
    def id_fields(self, body: Json) -> list[tuple[Json, str]]:
        """Where a message keeps the ids of its calls and results, in the order of `read`'s parts."""

    @abstractmethod
    def write(self, draft: Draft) -> list[Json]:
        """A turn that came from elsewhere, as this provider's messages."""

    @abstractmethod
    def encode(self, messages: list[Message]) -> F:
        """One block's messages, arranged as the provider requires."""

    @abstractmethod
    def join(self, fragments: list[F], stable: int, trimmed: bool) -> tuple[bytes, list[Loss]]:
        """The request, and any losses beyond the fragments' own."""

    def own_block(self, part: Part) -> Json | None:
        """An opaque part's JSON, if it is this provider's."""
        if part.opaque.format != self.format:
            return None
        try:
            return parse(part.opaque.json)
        except Malformed:
            return None


def read_role(body: Json, roles: Mapping[str, Role], content_key: str = "content") -> Role:
    if (role := roles.get(string(body, "role"))) is None:
        raise Malformed(f"needs a `role` that is one of {', '.join(filter(None, roles))}")
    # Another provider's message would otherwise read as an empty turn.
    if content_key not in body and (role != ROLE_ASSISTANT or {"content", "parts"} & body.keys()):
        raise Malformed(f"lacks `{content_key}`")
    return role


def bounded(parts: Iterable[Part]) -> list[Part]:
    """Stops reading at the limit on parts, which the results' own parts would otherwise multiply."""
    read = []
    count = 0
    for part in parts:
        read.append(part)
        if (count := count + 1 + len(part.tool_result.parts)) > MAX_ENTRIES:
            raise Malformed(f"has too many parts, counting those in tool results; the limit is {MAX_ENTRIES}")
    return read


def arguments_object(arguments: str) -> Json:
    """Arguments for a provider that takes only an object. Anything else is wrapped whole."""
    try:
        return parse(arguments or "{}")
    except Malformed:
        return {"arguments": arguments}


def flagged_parts(result: ToolResult) -> list[Part]:
    """A result's parts, for a format with no error flag."""
    if result.is_error and not (result.parts and result.parts[0].text[:5].lower() == "error"):
        return [Part(text="Error:"), *result.parts]
    return list(result.parts)


def plain(content: list[Json], text_type: str) -> str | list[Json]:
    """Content as a string if it is only text, which every endpoint that copies OpenAI's takes."""
    if all(block.get("type") == text_type and isinstance(block.get("text"), str) for block in content):
        return "\n".join(block["text"] for block in content)
    return content
