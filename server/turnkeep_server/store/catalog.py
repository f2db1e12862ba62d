"""Creating, describing and listing conversations. Every `Conversation` that is served is read here."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from turnkeep.v1.conversation_pb2 import Conversation, ReplyPolicy, Retention
from turnkeep_server.errors import AlreadyExists, NotFound
from turnkeep_server.store.database import Database, Row
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.ids import ConversationKey, Owner, new_stamp
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.outcomes import check_outcome
from turnkeep_server.store.sealing import DataKey, place
from turnkeep_server.store.statements import statements

SQL = statements("catalog")
CHANGEABLE = ("title", "metadata", "reply_policy", "retention")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Position(NamedTuple):
    """A place in the list of a user's conversations."""

    microseconds: int
    conversation_id: str


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


TOP = Position(microseconds(datetime(9999, 1, 1, tzinfo=UTC)), "")


class Catalog:
    def __init__(self, database: Database, keyring: Keyring, erasure: Erasure) -> None:
        self._database = database
        self._keyring = keyring
        self._erasure = erasure

    async def create(self, key: ConversationKey, new: Conversation) -> None:
        while True:
            values = _values(key, await self._keyring.for_writing(key.owner), new, CHANGEABLE)
            (row,) = await self._database.fetch(SQL["create"], *key, *values, new.project_id or None)
            match row[0]:
                case "stale_key":
                    self._keyring.cache.drop(key.owner)
                case "forgetting":
                    await self._erasure.clear_away(key)
                case "exists":
                    raise AlreadyExists(
                        "this user already has a conversation with this id", "CONVERSATION_EXISTS"
                    )
                case _:
                    return check_outcome(row)

    async def update(self, key: ConversationKey, new: Conversation, fields: Collection[str]) -> None:
        data_key = await self._keyring.current(key.owner)
        if data_key is None:
            raise NotFound
        (row,) = await self._database.fetch(SQL["update"], *key, *_values(key, data_key, new, fields))
        check_outcome(row)

    async def get(self, key: ConversationKey) -> Conversation:
        rows = await self._read(key.owner, key.conversation_id, None, [], TOP, 1)
        if not rows:
            raise NotFound
        return self._opened(key.owner, rows[0])

    async def page(
        self, owner: Owner, project_id: str | None, metadata: Mapping[str, str], after: Position, size: int
    ) -> tuple[list[Conversation], Position | None]:
        """Also returns where the next page starts, if there is one."""
        labels = []
        if metadata:
            data_key = await self._keyring.current(owner)
            if data_key is None:
                return [], None
            labels = _labels(owner, data_key, metadata)
        rows = await self._read(owner, None, project_id, labels, after, size + 1)
        page = rows[:size]
        conversations = [self._opened(owner, row) for row in page if row["matches"]]
        if len(rows) > size or (page and page[-1]["gave_up"]):
            return conversations, Position(microseconds(page[-1]["listed_at"]), page[-1]["conversation_id"])
        return conversations, None

    async def _read(
        self,
        owner: Owner,
        one: str | None,
        project_id: str | None,
        labels: list[bytes],
        after: Position,
        limit: int,
    ) -> list[Row]:
        after_at = _EPOCH + min(max(after.microseconds, 0), TOP.microseconds) * _MICROSECOND
        return await self._database.fetch(
            SQL["read"], *owner, one, project_id, labels, after_at, after.conversation_id, limit
        )

    def _opened(self, owner: Owner, row: Row) -> Conversation:
        conversation = Conversation(
            conversation_id=row["conversation_id"],
            project_id=row["project_id"],
            reply_policy=row["reply_policy"],
            version=row["version"],
            head_seq=row["head_seq"],
            turn_count=row["path_turns"],
            token_count=row["path_tokens"],
            replying=row["replying"],
        )
        conversation.created_at.FromMicroseconds(microseconds(row["created_at"]))
        conversation.active_at.FromMicroseconds(microseconds(row["active_at"]))
        idle, turn_age = row["own_idle_seconds"], row["own_turn_seconds"]
        if idle or turn_age:
            conversation.retention.CopyFrom(Retention(idle_seconds=idle, turn_age_seconds=turn_age))
        if row["expires_at"]:
            conversation.expires_at.FromMicroseconds(microseconds(row["expires_at"]))
        for field in ("title", "metadata"):
            if row[field] is not None:
                data_key = self._keyring.for_reading(owner, row["key_id"], row["wrapped_key"])
                where = place(field, *owner, row["conversation_id"])
                conversation.MergeFromString(data_key.open(row[field], where))
        return conversation


def limits_of(conversation: Conversation) -> list[int | None]:
    return [conversation.retention.idle_seconds or None, conversation.retention.turn_age_seconds or None]


def _values(
    key: ConversationKey, data_key: DataKey, new: Conversation, fields: Collection[str]
) -> tuple[object, ...]:
    """The arguments that `create` and `update` share. A field that is not in `fields` is NULL."""
    title, metadata = (
        data_key.seal(Conversation(**{field: getattr(new, field)}).SerializeToString(), place(field, *key))
        if field in fields
        else None
        for field in ("title", "metadata")
    )
    policy = (new.reply_policy or ReplyPolicy.REPLY_POLICY_ALLOW) if "reply_policy" in fields else None
    labels = _labels(key.owner, data_key, new.metadata) if metadata else []
    retention = limits_of(new) if "retention" in fields else None
    return data_key.key_id, new_stamp(), title, metadata, labels, policy, retention


def _labels(owner: Owner, data_key: DataKey, metadata: Mapping[str, str]) -> list[bytes]:
    # With the name's length, ("ab", "c") and ("a", "bc") differ.
    return [
        data_key.digest(f"{len(name)}:{name}{value}".encode(), place("label", *owner))
        for name, value in metadata.items()
    ]
