"""How a turn reads in a terminal."""

import time
from collections.abc import Iterable, Iterator

from turnkeep.v1.turn_pb2 import Part, Role, Source, Turn, TurnStatus
from turnkeep_server.cli.escaping import label
from turnkeep_server.cli.people.screen import Screen, Span, counted

INDENT = 4
_COLOURS = {"user": "cyan", "assistant": "green", "tool": "yellow"}


def print_turn(screen: Screen, turn: Turn, *remarks: str) -> None:
    screen.line(*heading(turn, *remarks))
    for text, style in passages(turn.parts):
        screen.paragraph(text, style, INDENT)
    if turn.metadata:
        pairs = (f"{label(key)}={label(value)}" for key, value in sorted(turn.metadata.items()))
        screen.paragraph(f"[metadata] {' '.join(pairs)}", "dim", INDENT)


def heading(turn: Turn, *remarks: str) -> list[Span]:
    if not turn.seq:
        return [(f"[{_word(Source.Name(turn.source))}]", "magenta")]
    role = _word(Role.Name(turn.role)) if turn.role else ""
    speaker = f" {role} {label(turn.name)}" if turn.name else f" {role}".rstrip()
    flags = [*remarks, *["pinned"] * turn.pinned]
    if turn.status != TurnStatus.TURN_STATUS_COMPLETE:
        flags.append(_word(TurnStatus.Name(turn.status)))
    spans: list[Span] = [(f"#{turn.seq}", "bold"), (speaker, _COLOURS.get(role, "magenta"))]
    if turn.HasField("created_at"):
        spans.append((time.strftime("  %Y-%m-%d %H:%M", time.localtime(turn.created_at.seconds)), "dim"))
    if flags:
        spans.append((f"  ({', '.join(flags)})", "yellow"))
    return spans


def passages(parts: Iterable[Part]) -> Iterator[tuple[str, str]]:
    """Each part's text and style."""
    for part in parts:
        match part.WhichOneof("kind"):
            case "text":
                yield part.text, ""
            case "tool_call":
                yield f"[call] {label(part.tool_call.name)} {part.tool_call.arguments}", "yellow"
            case "tool_result":
                result = part.tool_result
                outcome = "error" if result.is_error else "result"
                yield f"[{outcome}] {label(result.name or result.call_id)}", "yellow"
                yield from passages(result.parts)
            case "reasoning":
                yield f"[reasoning] {part.reasoning.text or '(hidden)'}", "dim"
            case "media":
                media = part.media
                place = media.url if media.HasField("url") else counted(len(media.data), "byte")
                if place.startswith("data:"):
                    place = f"a data URL of {counted(len(place), 'character')}"
                yield " ".join(filter(None, ("[media]", media.mime_type, media.filename, place))), "dim"
            case _:
                yield "[a provider's own block; --json shows it]", "dim"


def _word(constant: str) -> str:
    return constant.rpartition("_")[2].lower()
