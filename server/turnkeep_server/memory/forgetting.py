"""Forget."""

from turnkeep.v1.memory_pb2 import ForgetRequest, ForgetResponse
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.memory.requests import conversation_of, owner_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.erasure import Erasure
from turnkeep_server.store.keyring import Keyring


class Forgetting:
    """Stamps keep every server from serving what is erased. Dropping cached copies only frees them sooner."""

    def __init__(self, erasure: Erasure, keyring: Keyring, cache: IdleCache) -> None:
        self._erasure = erasure
        self._keyring = keyring
        self._cache = cache

    async def forget(self, caller: Caller, request: ForgetRequest) -> ForgetResponse:
        owner = owner_of(caller, request)
        if request.HasField("conversation_id"):
            if request.shared_facts:
                raise InvalidArgument("shared_facts", "goes only with `everything`")
            key = conversation_of(caller, request)
            existed = await self._erasure.forget_conversation(key)
            self._cache.drop(key)
        elif request.everything:
            existed = await self._erasure.forget_user(owner, shared_facts=request.shared_facts)
            self._keyring.cache.drop(owner)
        else:
            raise InvalidArgument("target", "is missing; set conversation_id, or everything to true")
        return ForgetResponse(existed=existed)
