"""The arguments that the commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from turnkeep_server.cli import remote

UserId = Annotated[str, typer.Argument(metavar="USER", help="The user's id.")]
ConversationId = Annotated[str, typer.Argument(metavar="CONVERSATION", help="The conversation's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print protobuf's JSON, one object a line.")]

_CONNECTION = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=flag)
    for name, flag, default in (
        ("address", remote.Address, None),
        ("tls", remote.UseTls, False),
        ("ca", remote.Ca, None),
        ("cert", remote.Cert, None),
        ("key", remote.Key, None),
    )
]


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the flags that choose a server in place of the command's first parameter, a client."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name, value in arguments.items():
            try:
                (" ".join(value) if isinstance(value, list) else str(value)).encode()
            except UnicodeError:
                raise typer.BadParameter("it is not UTF-8 text", param_hint=name) from None
        with remote.connected(*(arguments.pop(flag.name) for flag in _CONNECTION)) as client:
            command(client, **arguments)

    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *_CONNECTION]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
