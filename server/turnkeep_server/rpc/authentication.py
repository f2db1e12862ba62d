"""Finds who is calling."""

import asyncio
import time
from typing import Any

import grpc
from cachetools import LRUCache

from turnkeep_server.errors import Unauthenticated
from turnkeep_server.store.api_keys import ApiKeys, Caller

# How long a key is trusted without asking the database, and so how long a revoked one may still work.
TRUST_SECONDS = 3.0


def authorization(context: "grpc.aio.ServicerContext[Any, Any]") -> str:
    for name, value in context.invocation_metadata() or ():
        if name == "authorization":
            return str(value)
    return ""


class Authenticator:
    def __init__(self, keys: ApiKeys) -> None:
        self._keys = keys
        # Only valid keys are kept, so guesses cannot push them out.
        self._trusted: LRUCache[str, tuple[Caller, float]] = LRUCache(10_000)
        self._lookups: dict[str, asyncio.Task[Caller | Exception]] = {}

    def trusted(self, header: str) -> Caller | None:
        try:
            caller, until = self._trusted[header]
        except KeyError:
            return None
        return caller if time.monotonic() < until else None

    async def verify(self, header: str) -> Caller:
        """Calls that bring the same key at the same time share one lookup."""
        if header not in self._lookups:
            self._lookups[header] = asyncio.create_task(self._look_up(header))
        found = await asyncio.shield(self._lookups[header])
        if isinstance(found, Exception):
            raise found
        return found

    async def _look_up(self, header: str) -> Caller | Exception:
        """Returns its failure, because every caller may have gone by then."""
        asked = time.monotonic()
        try:
            scheme, _, key = header.partition(" ")
            if scheme.lower() != "bearer" or not key.strip():
                return Unauthenticated("send the header `authorization: Bearer KEY`", "API_KEY_MISSING")
            caller = await self._keys.find(key.strip())
            if caller is None:
                return Unauthenticated(
                    "the API key is unknown or revoked; make one with `turnkeep keys create`"
                )
            self._trusted[header] = caller, asked + TRUST_SECONDS
            return caller
        except Exception as error:
            return error
        finally:
            del self._lookups[header]
