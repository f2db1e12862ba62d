"""What the outcomes that SQL's writers report mean to a caller."""

from typing import NamedTuple

from turnkeep_server.errors import Aborted, AlreadyExists, NotFound, Overloaded, Rewound
from turnkeep_server.store.database import Row


class Claim(NamedTuple):
    """What a write says about the lease: the SQL type `lease`."""

    id: str
    action: int
    seconds: int
    ticket: int


class NotYet(Exception):
    """The write has to wait for the lease, or for an abandoned reply to be ended. It changed nothing."""

    def __init__(self, *, queued: bool) -> None:
        self.queued = queued


def check_outcome(row: Row, expected_head: int | None = None) -> None:
    """Raises the refusals that several kinds of write have in common."""
    match row[0]:
        case "absent":
            raise NotFound
        case "no_turn":
            raise NotFound("turn")
        case "not_a_member":
            raise NotFound("project")
        case "head_moved":
            head = row["head_seq"]
            raise Aborted(f"the head is {head}, not {expected_head}; read the new turns first", head_seq=head)
        case "queued" | "abandoned_reply":
            raise NotYet(queued=row[0] == "queued")
        case "busy":
            raise Aborted("a reply is being generated; try again when it has ended", "REPLY_IN_PROGRESS")
        case "queue_full":
            raise Overloaded("32 calls already wait for this conversation; try again later", "QUEUE_FULL")
        case "lease_lost":
            raise Aborted(
                "the lease was released, or ran out and passed to another writer; read the new turns first",
                "LEASE_LOST",
            )
        case "rewound":
            raise Rewound
        case "reply_id_taken":
            raise AlreadyExists(
                "start.turn.id belongs to another turn or reply; give each its own id", field="start.turn.id"
            )
