"""How long a conversation is kept."""

import math
from datetime import timedelta

from turnkeep._async.description import AsyncDescription
from turnkeep.v1 import conversation_pb2 as pb


class AsyncRetention(AsyncDescription):
    async def set_retention(
        self,
        *,
        idle: timedelta | None = None,
        turn_age: timedelta | None = None,
        timeout: float | None = None,
    ) -> pb.Conversation:
        """Replaces the conversation's own limits; None is no limit. The tenant's apply where shorter.

        Args:
            idle: Erases the conversation once it has not changed for this long.
            turn_age: Erases each turn at this age, with all that was derived from it.
        """
        retention = pb.Retention(idle_seconds=_seconds(idle), turn_age_seconds=_seconds(turn_age))
        request = pb.UpdateConversationRequest(
            **self._ids, conversation={"retention": retention}, update_mask={"paths": ["retention"]}
        )
        return await self._described("UpdateConversation", request, timeout)


def _seconds(limit: timedelta | None) -> int | None:
    return None if limit is None else math.ceil(limit.total_seconds())
