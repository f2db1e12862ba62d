"""Moving the head, and editing and deleting turns."""

from turnkeep_server.records import TOMBSTONE
from turnkeep_server.store.appends import NewTurns, seal_turns
from turnkeep_server.store.database import Database
from turnkeep_server.store.history import TurnPage
from turnkeep_server.store.ids import ConversationKey, new_stamp
from turnkeep_server.store.outcomes import Claim, check_outcome
from turnkeep_server.store.statements import statements

SQL = statements("revisions")


class Revisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def move_head(
        self, key: ConversationKey, seq: int, to_leaf: bool, expected_head: int | None, claim: Claim | None
    ) -> tuple[int, int]:
        """Returns the version and the head."""
        (row,) = await self._database.fetch(
            SQL["set_head"], *key, new_stamp(), seq, to_leaf, expected_head, claim
        )
        check_outcome(row, expected_head)
        return row["version"], row["head_seq"]

    async def edit(self, key: ConversationKey, old: TurnPage, new: NewTurns) -> int | None:
        """Returns the version, or None if a turn was edited or erased after `old` was read."""
        _, (body,) = await seal_turns(key, old.data_key, new)
        (row,) = await self._database.fetch(
            SQL["rewrite_turn"], *key, new_stamp(), old.turns[0].seq, old.epoch, *new.kinds, *new.tokens, body
        )
        check_outcome(row)
        return None if row["outcome"] == "changed" else int(row["version"])

    async def delete(self, key: ConversationKey, seq: int) -> int:
        (row,) = await self._database.fetch(
            SQL["rewrite_turn"], *key, new_stamp(), seq, None, TOMBSTONE, 0, None
        )
        check_outcome(row)
        return int(row["version"])
