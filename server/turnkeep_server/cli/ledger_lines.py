"""The ledger's entries as lines of JSON."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID

from turnkeep_server.cli.json_values import Problem, read_values
from turnkeep_server.errors import InvalidArgument, StartupError
from turnkeep_server.store.ids import checked_id
from turnkeep_server.store.ledger import KINDS, Entry

_IDS = ("user_id", "conversation_id", "project_id", "item_id")
_CAUSES = ("request", "retention")

T = TypeVar("T")


def line_of(entry: Entry) -> str:
    """All ASCII, so that no id can send escape codes to a terminal."""
    fields = ("cursor", "id", "erased_at", "kind", "cause", "tenant", *KINDS[entry.kind])
    shown = entry._asdict() | {
        "id": str(entry.id),
        "erased_at": entry.erased_at.isoformat(timespec="microseconds"),
    }
    return json.dumps({name: shown[name] for name in fields})


def entries_in(path: Path) -> Iterator[Entry | StartupError]:
    """Each entry, or what is wrong in its place."""
    for value in read_values(path, lambda _: None):
        try:
            if not isinstance(value, Problem):
                yield _entry(value.json)
                continue
            problem = value.message
        except InvalidArgument as error:
            problem = str(error)
        yield StartupError(f"{path}:{value.line}: {problem}")


def _entry(fields: object) -> Entry:
    if not isinstance(fields, dict):
        raise InvalidArgument("this", "is not a JSON object; give what `turnkeep erasures` printed")

    def read(name: str, convert: Callable[[Any], T], form: str, kind: type = str) -> T:
        try:
            if type(fields.get(name)) is kind:
                return convert(fields[name])
        except (ValueError, OverflowError):
            pass
        raise InvalidArgument(name, f"must be {form}")

    def one_of(name: str, choices: tuple[str, ...]) -> str:
        return choices[read(name, choices.index, f"one of {', '.join(choices)}")]

    def an_id(name: str) -> str:
        return read(name, lambda text: checked_id(text.encode().decode(), name), "an id, as a string")

    kind = one_of("kind", tuple(KINDS))
    # An id that the kind ignores may be meant to narrow it, and the erasure would then go too far.
    for name in set(_IDS).difference(KINDS[kind]):
        if fields.get(name):
            raise InvalidArgument(name, f"does not go with the kind {kind}")
    ids = {name: an_id(name) for name in KINDS[kind]}
    if kind == "project_fact":
        ids["item_id"] = read("item_id", bytes.fromhex, "hexadecimal").hex()
    return Entry(
        ids.get("user_id", ""),
        an_id("tenant"),
        read("id", UUID, "a UUID"),
        read("cursor", range(1, 2**63).index, "a positive whole number", int) + 1,
        read("erased_at", _time, "a time with a zone, such as 2026-01-31T09:30:00+00:00"),
        kind,
        one_of("cause", _CAUSES),
        *map(ids.get, _IDS[1:]),
    )


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    if time.tzinfo is None:
        raise ValueError
    return time.astimezone(UTC)
