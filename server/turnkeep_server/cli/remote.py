"""The flags that say which server to call, for every command that is a client of the API.

The key has no flag, which other users of the machine could read. The client takes it from TURNKEEP_API_KEY.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep import Client

Address = Annotated[
    str | None,
    typer.Option(
        "--address",
        envvar="TURNKEEP_ADDRESS",
        metavar="HOST:PORT",
        help="The server to call, with the key in TURNKEEP_API_KEY. Default: the local server.",
    ),
]
UseTls = Annotated[
    bool, typer.Option("--tls", envvar="TURNKEEP_CLIENT_TLS", help="Use TLS. The next three flags imply it.")
]
Ca = Annotated[
    Path | None,
    typer.Option(
        "--ca", envvar="TURNKEEP_CLIENT_CA", metavar="FILE", help="Trust these authorities, not public ones."
    ),
]
Cert = Annotated[
    Path | None,
    typer.Option(
        "--cert", envvar="TURNKEEP_CLIENT_CERT", metavar="FILE", help="A client certificate, for mutual TLS."
    ),
]
Key = Annotated[
    Path | None, typer.Option("--key", envvar="TURNKEEP_CLIENT_KEY", metavar="FILE", help="Its private key.")
]


@contextmanager
def connected(
    address: str | None, tls: bool, ca: Path | None, cert: Path | None, key: Path | None
) -> Iterator["Client"]:
    """Yields a client. An error of the client's ends the command with one line."""
    from turnkeep import TLS, Client
    from turnkeep.errors import TurnkeepError

    try:
        with Client(address, tls=TLS(ca=ca, cert=cert, key=key) if ca or cert or key else tls) as client:
            yield client
    except TurnkeepError as error:
        raise StartupError(str(error)) from None
