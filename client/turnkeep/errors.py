"""What the client raises, grouped by what a caller does about it."""

from collections.abc import Mapping

import grpc


class TurnkeepError(Exception):
    """`reason` and `metadata` are for programs to read. Both are empty when no server answered."""

    def __init__(
        self,
        message: str,
        *,
        code: grpc.StatusCode | None = None,
        reason: str = "",
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason
        self.metadata = dict(metadata or {})


class ConfigurationError(TurnkeepError):
    """The client has no usable address, key or certificate."""


class InvalidArgument(TurnkeepError, ValueError):
    """The request is wrong, and nothing was stored."""

    @classmethod
    def about(cls, field: str, problem: str) -> "InvalidArgument":
        """The error as a server would give it, for a fault that the client finds first."""
        code = grpc.StatusCode.INVALID_ARGUMENT
        return cls(f"{field} {problem}", code=code, reason="INVALID_FIELD", metadata={"field": field})

    @property
    def field(self) -> str:
        """The path of the field at fault, such as `turns[2].role`."""
        return self.metadata.get("field", "")


class NotFound(TurnkeepError):
    """It never existed, was forgotten, or is someone else's."""


class AccessDenied(TurnkeepError):
    """This key cannot make this call."""


class Unauthenticated(AccessDenied):
    """The key is unknown or revoked."""


class PermissionDenied(AccessDenied):
    """The key's role does not allow the call."""


class Conflict(TurnkeepError):
    """The request disagrees with what is stored. Read again before deciding what to do."""


class Aborted(Conflict):
    """Another writer came first."""

    @property
    def head_seq(self) -> int | None:
        """The conversation's current head, when `expected_head_seq` was the cause."""
        head = self.metadata.get("head_seq")
        return None if head is None else int(head)


class AlreadyExists(Conflict):
    """The id is taken by something with other content."""


class FailedPrecondition(Conflict):
    """The stored state forbids the call until something changes it."""


class TransientError(TurnkeepError):
    """The same call may work later. A write may or may not have happened."""


class Unavailable(TransientError):
    """The server or its database could not be reached, in spite of retries."""


class DeadlineExceeded(TransientError, TimeoutError):
    """No answer came within the timeout."""


class Overloaded(TransientError):
    """The server is shedding load. The client does not retry, since that would add to it."""


class ServerError(TurnkeepError):
    """A fault that the caller cannot mend."""


class DataLoss(ServerError):
    """Stored data is damaged."""
