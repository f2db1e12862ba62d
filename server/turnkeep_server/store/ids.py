"""The names by which stored things are found."""

import random
from typing import NamedTuple

from turnkeep_server.errors import InvalidArgument

MAX_ID_BYTES = 256


class Owner(NamedTuple):
    """The first two arguments of every statement on a user's data."""

    user_id: str
    tenant: str


class ConversationKey(NamedTuple):
    user_id: str
    tenant: str
    conversation_id: str

    @property
    def owner(self) -> Owner:
        return Owner(self.user_id, self.tenant)


def checked_id(value: str, field: str) -> str:
    if not value:
        raise InvalidArgument(field, "is empty; it is required")
    if "\0" in value:
        raise InvalidArgument(field, "contains NUL, which an id may not")
    if len(value) > MAX_ID_BYTES // 4 and (size := len(value.encode())) > MAX_ID_BYTES:
        raise InvalidArgument(field, f"is {size} bytes; the limit is {MAX_ID_BYTES}")
    return value


def new_stamp() -> int:
    """Only has to differ from earlier ones. It never leaves the server, so it need not be secret."""
    return random.getrandbits(63)
