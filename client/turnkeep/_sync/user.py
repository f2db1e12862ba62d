# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Operations on all of one user's data."""

from dataclasses import dataclass, field

from turnkeep._sync.connection import Connection
from turnkeep.v1.memory_pb2 import ForgetRequest, ForgetResponse


@dataclass(frozen=True)
class User:
    _connection: Connection = field(repr=False)
    user_id: str

    def forget(self, *, shared_facts: bool = False, timeout: float | None = None) -> bool:
        """Erases the user and all of their conversations, and says whether there was anything to erase.

        Facts that they shared with projects stay, unless `shared_facts` is set.
        """
        request = ForgetRequest(user_id=self.user_id, everything=True, shared_facts=shared_facts)
        response: ForgetResponse = self._connection.call("Forget", request, timeout)
        return response.existed
