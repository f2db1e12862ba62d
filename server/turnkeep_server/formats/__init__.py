"""Providers' JSON in, and a request that is ready to send out. Nothing here does I/O."""

from collections.abc import Sequence
from typing import Any, Protocol

from turnkeep.v1.context_pb2 import Loss
from turnkeep.v1.turn_pb2 import Format, Native, Part, Turn
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.formats.anthropic import Anthropic
from turnkeep_server.formats.conversion import convert
from turnkeep_server.formats.gemini import Gemini
from turnkeep_server.formats.json_text import Json, Malformed, dump, parse
from turnkeep_server.formats.openai_chat import OpenAIChat
from turnkeep_server.formats.openai_responses import OpenAIResponses
from turnkeep_server.formats.provider import Fragment, Provider

__all__ = ["Block", "derive", "render", "split_request"]

_ALL: tuple[Provider[Any], ...] = (OpenAIChat(), OpenAIResponses(), Anthropic(), Gemini())
_PROVIDERS = {provider.format: provider for provider in _ALL}


class Block(Protocol):
    """A system turn or a repaired group. `memo` keeps its rendered form, under the format's number."""

    @property
    def memo(self) -> dict[object, Any]: ...

    def turns(self) -> Sequence[Turn]: ...


def derive(turn: Turn, field: str) -> None:
    """Replaces the turn's role, name and parts with those of its native JSON."""
    provider = _provider(turn.native.format, f"{field}.native.format")
    try:
        view = provider.read(parse(turn.native.json))
    except Malformed as problem:
        raise InvalidArgument(f"{field}.native.json", str(problem)) from None
    turn.role, turn.name = view.role, view.name
    del turn.parts[:]
    turn.parts.extend(view.parts or [Part(text="")])


def split_request(format: Format, request: Json) -> list[Native]:
    """A whole request's system prompt and history, as the turns to append."""
    provider = _provider(format, "format")
    if not isinstance(request, dict) or provider.history_key not in request:
        raise InvalidArgument("request", f"must be a JSON object with `{provider.history_key}`")
    try:
        return [Native(format=format, json=dump(body).decode()) for body in provider.split(request)]
    except Malformed as problem:
        raise InvalidArgument("request", str(problem)) from None
    except RecursionError:
        raise InvalidArgument("request", "is nested too deeply") from None


def render(
    format: Format, blocks: Sequence[Block], *, stable: int, trimmed: bool
) -> tuple[bytes, list[Loss]]:
    """The history fields of a request, as UTF-8, and what they lose.

    Later calls will repeat the first `stable` blocks. `trimmed` says that the blocks differ from the stored
    history. The losses are shared between calls, so they must not be changed.
    """
    provider = _provider(format, "options.format")
    fragments = []
    losses: list[Loss] = []
    taken: set[str] = set()
    # Anthropic has both refused and accepted repeated ids, so a whole history of its own is left as it is.
    strict = trimmed and provider.refuses_repeated_ids
    for block in blocks:
        fragment: Fragment | None = block.memo.get(format)
        if fragment is None or (
            fragment.call_ids
            and (
                fragment.call_ids & taken != fragment.taken or (fragment.taken and fragment.strict != strict)
            )
        ):
            fragment = block.memo[format] = convert(provider, block.turns(), taken, strict)
        if fragment.call_ids:
            taken |= fragment.call_ids
            strict = strict or (fragment.has_converted_call and provider.refuses_repeated_ids)
        if fragment.losses:
            losses += fragment.losses
        fragments.append(fragment)
    request, further_losses = provider.join(fragments, stable, trimmed)
    return request, losses + further_losses


def _provider(format: Format, field: str) -> Provider[Any]:
    if (provider := _PROVIDERS.get(format)) is None:
        raise InvalidArgument(field, f"must be one of {', '.join(map(Format.Name, _PROVIDERS))}")
    return provider
