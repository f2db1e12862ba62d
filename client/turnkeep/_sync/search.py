# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Searching one conversation, or all of a user's."""

from turnkeep._sync.connection import Connection
from turnkeep._sync.pager import whole_turn
from turnkeep.v1.search_pb2 import SearchHit, SearchTurnsRequest


def search(connection: Connection, request: SearchTurnsRequest, timeout: float | None) -> list[SearchHit]:
    hits = list((connection.call("SearchTurns", request, timeout)).hits)
    for hit in hits:
        if not hit.HasField("turn"):
            hit.turn.CopyFrom(whole_turn(connection, request.user_id, hit.conversation_id, hit.seq, timeout))
    return hits
