"""Serves a baseline's handlers under Turnkeep's own service name and gRPC options."""

import grpc

from tests.load.ghz import SERVICE
from turnkeep_server.rpc.server import server_options


async def serve(handlers: dict[str, grpc.RpcMethodHandler]) -> None:
    """Prints the address, and runs until the process is killed."""
    server = grpc.aio.server(options=server_options())
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
    server.add_registered_method_handlers(SERVICE.full_name, handlers)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(f"127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()
