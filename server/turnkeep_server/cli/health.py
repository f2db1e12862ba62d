"""`turnkeep health`: a probe for containers and scripts."""

from typing import Annotated

import typer

from turnkeep_server.cli.addresses import dialable
from turnkeep_server.cli.remote import Ca, Cert, Key, UseTls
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
    tls: UseTls = False,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    server_name: Annotated[
        str | None,
        typer.Option(
            envvar="TURNKEEP_CLIENT_SERVER_NAME",
            metavar="NAME",
            help="The name in the server's certificate, if it is not the address's.",
        ),
    ] = None,
) -> None:
    """Exit with 0 if the server is up and reaches its database, and with 1 if not."""
    import grpc
    from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
    from grpc_health.v1.health_pb2_grpc import HealthStub

    from turnkeep_server.cli.certificates import channel_credentials

    target = dialable(address)
    # A container often inherits http_proxy, and gRPC would send even a loopback call through it.
    options: list[tuple[str, object]] = [("grpc.enable_http_proxy", 0)]
    if server_name:
        options.append(("grpc.ssl_target_name_override", server_name))
    if tls or ca or cert or key or server_name:
        channel = grpc.secure_channel(target, channel_credentials(ca, cert, key), options)
    else:
        channel = grpc.insecure_channel(target, options)
    with channel:
        check = HealthStub(channel).Check  # type: ignore[attr-defined]
        try:
            answer = check(HealthCheckRequest(), timeout=_TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            raise Unavailable(
                f"no server answers at {target}, or the two sides disagree on TLS: {error.details()}"
            ) from error
    if answer.status != HealthCheckResponse.SERVING:
        raise Unavailable(f"the server at {target} is not serving: it is stopping, or has lost its database")
    print("serving")
