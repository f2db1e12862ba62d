"""Searching one conversation, or all of a user's."""

from turnkeep._async.connection import AsyncConnection
from turnkeep._async.pager import whole_turn
from turnkeep.v1.search_pb2 import SearchHit, SearchTurnsRequest


async def search(
    connection: AsyncConnection, request: SearchTurnsRequest, timeout: float | None
) -> list[SearchHit]:
    hits = list((await connection.call("SearchTurns", request, timeout)).hits)
    for hit in hits:
        if not hit.HasField("turn"):
            hit.turn.CopyFrom(
                await whole_turn(connection, request.user_id, hit.conversation_id, hit.seq, timeout)
            )
    return hits
