# Generated from ../_async by client/generate_sync.py. Do not edit.
"""The entry point. Operations are on the handles that it makes, one kind for each thing that has an id."""

from typing import Self

from turnkeep._channel import TLS, Endpoint
from turnkeep._names import FormatName
from turnkeep._sync.audit import Audit
from turnkeep._sync.connection import Connection
from turnkeep._sync.conversation import Conversation
from turnkeep._sync.project import Project
from turnkeep._sync.user import User


class Client(Audit):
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
        self._connection = Connection(Endpoint(address, api_key, tls), timeout)

    def user(self, user_id: str) -> User:
        """A handle on all of one user's data. Making it calls nothing."""
        return User(self._connection, user_id)

    def project(self, project_id: str) -> Project:
        """A handle on one project, which its first member creates. Making it calls nothing."""
        return Project(self._connection, project_id)

    def conversation(
        self, user_id: str, conversation_id: str, *, project_id: str = "", format: FormatName | None = None
    ) -> Conversation:
        """A handle on one conversation, which its first append creates. Making it calls nothing.

        `format` is the default for the dicts that it is given and the contexts that it returns.
        """
        return Conversation(self._connection, user_id, conversation_id, project_id, format)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
