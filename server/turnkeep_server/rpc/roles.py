"""What each role's keys get when they call an RPC."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from google.protobuf.descriptor import MethodDescriptor

from turnkeep_server.errors import PermissionDenied
from turnkeep_server.memory.auditing import Auditing
from turnkeep_server.memory.support import SupportView
from turnkeep_server.store.api_keys import Caller

Operation = Callable[[Caller, Any], Any]
_ADMIN_ONLY = frozenset(("ListAuditRecords",))


class Roles:
    def __init__(self, support: SupportView, auditing: Auditing) -> None:
        self._support = support
        self._auditing = auditing

    def operations(self, method: MethodDescriptor, name: str, operation: Operation) -> dict[str, Operation]:
        """By role. Where a key has full access it gets `operation` itself, and so pays for no check."""
        read: Operation | None = getattr(self._support, name, None)
        admin_only = method.name in _ADMIN_ONLY

        async def refuse(caller: Caller, request: object) -> None:
            needed = "an admin" if admin_only else "a service"
            raise PermissionDenied(f"a {caller.role} key may not call {method.name}; use {needed} key")

        async def audit(caller: Caller, request: object) -> None:
            await self._auditing.record(caller, method.name, request, refused=read is None)
            if read is None:
                await refuse(caller, request)

        return {
            "admin": operation,
            "service": _after(refuse, None, method) if admin_only else operation,
            "support": _after(audit, read, method),
        }


def _after(
    check: Callable[[Caller, object], Awaitable[None]], operation: Operation | None, method: MethodDescriptor
) -> Operation:
    """With no operation, `check` always raises."""

    async def unary(caller: Caller, request: object) -> object:
        await check(caller, request)
        assert operation
        return await operation(caller, request)

    async def streaming(caller: Caller, request: object) -> AsyncIterator[object]:
        await check(caller, request)
        assert operation
        async with aclosing(operation(caller, request)) as responses:
            async for response in responses:
                yield response

    return streaming if method.server_streaming else unary
