"""The one place where calls are made: the key, deadlines, retries and errors."""

import functools
import math
import time
from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf.message import Message

from turnkeep._channel import RETRIED_METHODS, Endpoint
from turnkeep._statuses import exception_for
from turnkeep.errors import ConfigurationError
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub

# gRPC allows a call five attempts, which the service config spreads over 1.5 seconds: right for reporting a
# wrong address, too few for a restart. So a server that answered the last call gets this many such rounds.
_ROUNDS_FOR_A_RESTART = 7


class AsyncConnection:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self.timeout = timeout
        self._channel: Any = None
        self._closed = False
        self._was_up = False

    @functools.cached_property
    def _stub(self) -> Any:
        # Opened at the first call, so that a client can be made before a fork, or before its event loop.
        if self._closed:
            raise ConfigurationError("the client is closed")
        self._channel = self._endpoint.async_channel()
        return MemoryServiceStub(self._channel)  # type: ignore[no-untyped-call, unused-ignore]

    async def call(self, method: str, request: Message, timeout: float | None) -> Any:
        """Makes a unary call. The timeout covers all of its attempts."""
        rpc = getattr(self._stub, method)
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        rounds = _ROUNDS_FOR_A_RESTART if self._was_up and method in RETRIED_METHODS else 1
        while True:
            try:
                left = deadline - time.monotonic()
                response = await rpc(request, timeout=left, metadata=self._endpoint.metadata)
            except grpc.RpcError as failure:
                rounds -= 1
                self._was_up = failure.code() is not grpc.StatusCode.UNAVAILABLE
                if self._was_up or not rounds:
                    raise exception_for(failure, request, self._endpoint.address) from None
            else:
                self._was_up = True
                return response

    async def stream(self, method: str, request: Any, timeout: float | None) -> AsyncIterator[Any]:
        """Yields a server's stream. gRPC retries it only until its first message."""
        timeout = self.timeout if timeout is None else timeout
        responses = getattr(self._stub, method)(
            request, timeout=None if timeout == math.inf else timeout, metadata=self._endpoint.metadata
        )
        try:
            async for response in responses:
                yield response
        except grpc.RpcError as failure:
            raise exception_for(failure, request, self._endpoint.address) from None
        finally:
            responses.cancel()

    async def close(self) -> None:
        self._closed = True
        if vars(self).pop("_stub", None):
            await self._channel.close()
