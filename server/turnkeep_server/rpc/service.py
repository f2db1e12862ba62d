"""Serves each RPC of `MemoryService` with the operation of the same name.

An operation is a method such as `get_context(caller, request)`. It returns a message or its encoding; for a
streaming response it yields them, and for a streaming request it is given an async iterator.
"""

import re
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing
from time import monotonic
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message

from turnkeep.v1 import memory_service_pb2
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.pacing import LARGE_BYTES, in_thread
from turnkeep_server.rpc.admission import Gate, check_request_size
from turnkeep_server.rpc.authentication import Authenticator, authorization
from turnkeep_server.rpc.meters import Meter
from turnkeep_server.rpc.roles import Operation, Roles
from turnkeep_server.rpc.shedding import Shedding
from turnkeep_server.rpc.statuses import code_of, refuse
from turnkeep_server.rpc.streams import OpenStreams
from turnkeep_server.rpc.throttle import Throttle

SERVICE = memory_service_pb2.DESCRIPTOR.services_by_name["MemoryService"]
# Mostly idle, so they are limited apart from calls.
_LONG_LIVED = frozenset(("WatchConversation", "StreamReply"))
_ENDLESS = frozenset(("WatchConversation",))
_MAX_LONG_LIVED = 10_000


class Service:
    def __init__(
        self,
        operations: Iterable[object],
        roles: Roles,
        authenticator: Authenticator,
        throttle: Throttle,
        max_calls: int,
    ) -> None:
        self._operations = list(operations)
        self._roles = roles
        self._authenticator = authenticator
        self._throttle = throttle
        self._calls = Gate(max_calls, "calls")
        self._long_lived = Gate(_MAX_LONG_LIVED, "open streams")
        self.streams = OpenStreams(authenticator)
        self.meters = {method.name: Meter(method.name) for method in SERVICE.methods}
        self.shedding = Shedding(
            self._calls, [meter for name, meter in self.meters.items() if name not in _LONG_LIVED]
        )

    @property
    def calls_in_flight(self) -> int:
        return self._calls.calls

    def handlers(self) -> "dict[str, grpc.RpcMethodHandler[Any, Any]]":
        handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
        for method in SERVICE.methods:
            name = re.sub(r"(?<=.)([A-Z])", r"_\1", method.name).lower()
            (operation,) = [getattr(each, name) for each in self._operations if hasattr(each, name)]
            by_role = self._roles.operations(method, name, operation)
            if method.client_streaming:
                handlers[method.name] = grpc.stream_stream_rpc_method_handler(
                    self._streaming(method, by_role)
                )
            elif method.server_streaming:
                handlers[method.name] = grpc.unary_stream_rpc_method_handler(self._streaming(method, by_role))
            else:
                handlers[method.name] = grpc.unary_unary_rpc_method_handler(self._unary(method, by_role))
        return handlers

    def _unary(self, method: MethodDescriptor, by_role: dict[str, Operation]) -> Callable[..., Any]:
        parse, gate, authenticator = _parser(method), self._calls, self._authenticator
        admit, record = self._throttle.admit, self.meters[method.name].record

        async def handle(raw: bytes, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes | None:
            started, code = monotonic(), "CANCELLED"
            try:
                gate.enter(len(raw))
                try:
                    header = authorization(context)
                    caller = authenticator.trusted(header) or await authenticator.verify(header)
                    admit(caller.tenant, monotonic())
                    request = parse(raw) if len(raw) <= LARGE_BYTES else await in_thread(len(raw), parse, raw)
                    response = _encoded(await by_role[caller.role](caller, request))
                    code = "OK"
                    return response
                finally:
                    gate.leave(len(raw))
            except Exception as error:
                code = code_of(error).name
                await refuse(context, method.name, error)
            finally:
                record(code, started)
            return None

        return handle

    def _streaming(self, method: MethodDescriptor, by_role: dict[str, Operation]) -> Callable[..., Any]:
        parse, authenticator = _parser(method), self._authenticator
        gate = self._long_lived if method.name in _LONG_LIVED else self._calls
        admit, record = self._throttle.admit, self.meters[method.name].record

        def parse_checked(raw: bytes) -> Message:
            check_request_size(len(raw))
            return parse(raw)

        async def parse_each(stream: AsyncIterator[bytes]) -> AsyncIterator[Message]:
            async for raw in stream:
                yield parse_checked(raw)

        async def handle(raw: Any, context: "grpc.aio.ServicerContext[bytes, bytes]") -> None:
            started, code = monotonic(), "CANCELLED"
            try:
                gate.enter(0)
                try:
                    header = authorization(context)
                    caller = authenticator.trusted(header) or await authenticator.verify(header)
                    admit(caller.tenant, monotonic())
                    request = parse_each(raw) if method.client_streaming else parse_checked(raw)
                    with self.streams.watching(header, endless=method.name in _ENDLESS):
                        async with aclosing(by_role[caller.role](caller, request)) as responses:
                            async for response in responses:
                                await context.write(_encoded(response))
                    code = "OK"
                finally:
                    gate.leave(0)
            except grpc.aio.InternalError:
                # A write to a caller who has gone. gRPC knows what to do with it.
                raise
            except Exception as error:
                code = code_of(error).name
                await refuse(context, method.name, error)
            finally:
                record(code, started)

        return handle


def _parser(method: MethodDescriptor) -> Callable[[bytes], Message]:
    from_string = message_factory.GetMessageClass(method.input_type).FromString

    def parse(raw: bytes) -> Message:
        try:
            return from_string(raw)
        except DecodeError:
            raise InvalidArgument(
                "request", f"is not a valid {method.input_type.name}; is all its text UTF-8?"
            ) from None

    return parse


def _encoded(response: bytes | Message) -> bytes:
    return response if isinstance(response, bytes) else response.SerializeToString()
