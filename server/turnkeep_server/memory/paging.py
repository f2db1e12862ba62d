"""Page sizes and page tokens.

A token holds only a position. Whose data is listed always comes from the request and its key, so a token
grants no access.
"""

import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

from turnkeep_server.errors import InvalidArgument

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000
_MAX_TOKEN_CHARACTERS = 4096


T = TypeVar("T")


class Paged(Protocol):
    @property
    def page_size(self) -> int: ...
    @property
    def page_token(self) -> str: ...


def page_of(items: Mapping[str, T], request: Paged, listing: str) -> tuple[list[T], str]:
    """A page of a small collection in the order of its keys, and the next page's token."""
    size = page_size(request.page_size)
    (after,) = page_position(request.page_token, listing, "")
    keys = sorted(key for key in items if key > after)
    return [items[key] for key in keys[:size]], page_token(listing, keys[size - 1]) if len(
        keys
    ) > size else ""


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidArgument("page_size", f"is {asked}; it cannot be negative")
    return min(asked or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def page_token(listing: str, *position: int | str) -> str:
    """`listing` names the RPC and whatever else gives a position its meaning, such as the order."""
    encoded = json.dumps([_tag(listing), *position], separators=(",", ":"))
    return base64.urlsafe_b64encode(encoded.encode()).decode()


def page_position(token: str, listing: str, *first: int | str) -> tuple[Any, ...]:
    """The position in `token`, or `first` for an empty one. Each value is safe to pass to SQL as its type."""
    if not token:
        return first
    try:
        tag, *position = json.loads(base64.urlsafe_b64decode(token[:_MAX_TOKEN_CHARACTERS]))
        if tag == _tag(listing) and all(_is_like(*pair) for pair in zip(position, first, strict=True)):
            return tuple(position)
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidArgument(
        "page_token", "is not from this listing; pass the last page's next_page_token unchanged"
    )


def _tag(listing: str) -> str:
    return hashlib.blake2b(listing.encode(), digest_size=4).hexdigest()


def _is_like(value: object, example: int | str) -> bool:
    if isinstance(example, int):
        return type(value) is int and abs(value) < 2**63
    return isinstance(value, str) and b"\0" not in value.encode()
