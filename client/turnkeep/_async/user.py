"""Operations on all of one user's data."""

from dataclasses import dataclass, field

from turnkeep._async.connection import AsyncConnection
from turnkeep.v1.memory_pb2 import ForgetRequest, ForgetResponse


@dataclass(frozen=True)
class AsyncUser:
    _connection: AsyncConnection = field(repr=False)
    user_id: str

    async def forget(self, *, shared_facts: bool = False, timeout: float | None = None) -> bool:
        """Erases the user and all of their conversations, and says whether there was anything to erase.

        Facts that they shared with projects stay, unless `shared_facts` is set.
        """
        request = ForgetRequest(user_id=self.user_id, everything=True, shared_facts=shared_facts)
        response: ForgetResponse = await self._connection.call("Forget", request, timeout)
        return response.existed
