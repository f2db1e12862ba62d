"""The gRPC server: its options, services and port."""

from typing import Any, cast

import grpc
from google.protobuf import descriptor_pool
from grpc_health.v1 import health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from turnkeep_server.errors import StartupError
from turnkeep_server.rpc.admission import MAX_REQUEST_BYTES
from turnkeep_server.rpc.health import Health
from turnkeep_server.rpc.service import SERVICE, Service

# Room for a burst. Under lasting overload the queue is full, so the rest are refused without waiting.
_MAX_QUEUED_CALLS = 4096


class _Symbols:
    """The default descriptor pool, which also finds a method's file, as ghz asks of reflection."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        pool = descriptor_pool.Default()
        try:
            return pool.FindFileContainingSymbol(symbol)
        except KeyError:
            return pool.FindMethodByName(symbol).containing_service.file


def server_options(*, share_port: bool = False, queue_seconds: int = 30) -> list[tuple[str, int]]:
    return [
        # Twice the limit, so that most oversized requests get an error that says what to do.
        ("grpc.max_receive_message_length", 2 * MAX_REQUEST_BYTES),
        # gRPC would otherwise share a taken port with whoever has it.
        ("grpc.so_reuseport", int(share_port)),
        # A busy event loop leaves calls queued in gRPC's core, where no `Gate` sees them. Unbounded, that
        # queue grows until each call has expired before its turn. The core can only answer CANCELLED.
        ("grpc.server.max_pending_requests", _MAX_QUEUED_CALLS),
        ("grpc.server.max_pending_requests_hard_limit", _MAX_QUEUED_CALLS),
        ("grpc.server_max_unrequested_time_in_server", queue_seconds),
        # Finds callers that vanished with a stream open, and lets callers do the same.
        ("grpc.keepalive_time_ms", 60_000),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ]


async def start_server(
    service: Service,
    health: Health,
    listen: str,
    tls: grpc.ServerCredentials | None,
    *,
    share_port: bool,
    queue_seconds: int,
) -> tuple[grpc.aio.Server, str]:
    """Returns the server and the address that it is bound to."""
    server = grpc.aio.server(options=server_options(share_port=share_port, queue_seconds=queue_seconds))
    handlers = service.handlers()
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    server.add_registered_method_handlers(SERVICE.full_name, handlers)
    health_pb2_grpc.add_HealthServicer_to_server(health.servicer, server)
    reflection.enable_server_reflection(
        [SERVICE.full_name, "grpc.health.v1.Health", reflection.SERVICE_NAME], server, cast(Any, _Symbols())
    )
    try:
        port = server.add_secure_port(listen, tls) if tls else server.add_insecure_port(listen)
    except RuntimeError:
        raise StartupError(
            f"cannot listen on {listen}; is the port taken? Choose another with --listen"
        ) from None
    await server.start()
    return server, f"{listen.rpartition(':')[0]}:{port}"
