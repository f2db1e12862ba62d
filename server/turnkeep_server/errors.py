"""What can go wrong, in Turnkeep's own terms. `rpc.statuses` maps each kind to a gRPC status.

A message names the cause and the way out. It never quotes a user's text, because callers log errors.
"""


class TurnkeepError(Exception):
    """A failure that the caller is told about, with a stable `reason` and facts for programs to read."""

    reason = "INTERNAL"

    def __init__(self, message: str, reason: str | None = None, /, **facts: object) -> None:
        super().__init__(message)
        self.reason = reason or self.reason
        self.facts = {name: str(value) for name, value in facts.items()}


class InvalidArgument(TurnkeepError):
    reason = "INVALID_FIELD"

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field} {problem}", field=field)


class Unauthenticated(TurnkeepError):
    reason = "API_KEY_INVALID"


class PermissionDenied(TurnkeepError):
    reason = "ROLE_FORBIDS"


class NotFound(TurnkeepError):
    """Says the same for what is someone else's as for what never existed."""

    def __init__(self, thing: str = "conversation") -> None:
        super().__init__(f"this user has no such {thing}", f"{thing.upper()}_NOT_FOUND")


class AlreadyExists(TurnkeepError):
    reason = "TURN_ID_REUSED"


class Aborted(TurnkeepError):
    """Another writer came first. Read again, then retry."""

    reason = "HEAD_MOVED"


class FailedPrecondition(TurnkeepError):
    """The stored state forbids the call until something else changes it."""


class Rewound(FailedPrecondition):
    """A stream has been told of writes that the database no longer holds."""

    def __init__(self) -> None:
        super().__init__(
            "the database has gone back to an earlier state, as after a restore; read the conversation again",
            "DATABASE_REWOUND",
        )


class Overloaded(TurnkeepError):
    reason = "OVERLOADED"


class Unavailable(TurnkeepError):
    reason = "DATABASE_UNAVAILABLE"


class DataLoss(TurnkeepError):
    reason = "DECRYPTION_FAILED"


class StartupError(TurnkeepError):
    """Stops a command with one line."""
