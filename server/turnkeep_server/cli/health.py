"""`turnkeep health`: a probe for containers and scripts."""

from typing import Annotated

import typer

from turnkeep_server.cli.addresses import dialable
from turnkeep_server.cli.settings import Settings
from turnkeep_server.errors import Unavailable

_TIMEOUT_SECONDS = 3


def health(
    address: Annotated[
        str,
        typer.Option(
            # In the server's own container, the address it listens on is the one to check.
            envvar=["TURNKEEP_ADDRESS", "TURNKEEP_LISTEN"],
            metavar="HOST:PORT",
            help="The server to ask.",
        ),
    ] = Settings.listen,
) -> None:
    """Exit with 0 if the server is up and reaches its database, and with 1 if not."""
    import grpc
    from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
    from grpc_health.v1.health_pb2_grpc import HealthStub

    target = dialable(address)
    # A container often inherits http_proxy, and gRPC would send even a loopback call through it.
    with grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)]) as channel:
        check = HealthStub(channel).Check  # type: ignore[attr-defined]
        try:
            answer = check(HealthCheckRequest(), timeout=_TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            raise Unavailable(f"no server answers at {target} ({error.code().name})") from error
    if answer.status != HealthCheckResponse.SERVING:
        raise Unavailable(f"the server at {target} is not serving: it is stopping, or has lost its database")
    print("serving")
