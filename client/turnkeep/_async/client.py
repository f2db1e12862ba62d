"""The entry point. Operations are on the handles that it makes, one kind for each thing that has an id."""

from typing import Self

from turnkeep._async.audit import AsyncAudit
from turnkeep._async.connection import AsyncConnection
from turnkeep._async.conversation import AsyncConversation
from turnkeep._async.project import AsyncProject
from turnkeep._async.user import AsyncUser
from turnkeep._channel import TLS, Endpoint
from turnkeep._names import FormatName


class AsyncClient(AsyncAudit):
    """A connection to Turnkeep. Make one and share it.

    Args:
        address: HOST:PORT. Unset: TURNKEEP_ADDRESS, or else the local server.
        api_key: Unset: TURNKEEP_API_KEY, or else, for a server on this machine, its `api.key`.
        tls: True trusts the public authorities; a `TLS` names your own, or a client certificate.
        timeout: Seconds for each call, retries included, unless the call gives its own.
    """

    def __init__(
        self,
        address: str | None = None,
        api_key: str | None = None,
        *,
        tls: TLS | bool = False,
        timeout: float = 30.0,
    ) -> None:
        self._connection = AsyncConnection(Endpoint(address, api_key, tls), timeout)

    def user(self, user_id: str) -> AsyncUser:
        """A handle on all of one user's data. Making it calls nothing."""
        return AsyncUser(self._connection, user_id)

    def project(self, project_id: str) -> AsyncProject:
        """A handle on one project, which its first member creates. Making it calls nothing."""
        return AsyncProject(self._connection, project_id)

    def conversation(
        self, user_id: str, conversation_id: str, *, project_id: str = "", format: FormatName | None = None
    ) -> AsyncConversation:
        """A handle on one conversation, which its first append creates. Making it calls nothing.

        `format` is the default for the dicts that it is given and the contexts that it returns.
        """
        return AsyncConversation(self._connection, user_id, conversation_id, project_id, format)

    async def close(self) -> None:
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
