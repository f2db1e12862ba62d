"""The commands with which a person reads and changes conversations. They are clients of the API."""

import typer

from turnkeep_server.cli.people import append, context, conversations, demo, forget, search, show, watch
from turnkeep_server.cli.people.arguments import with_client


def add_commands(app: typer.Typer) -> None:
    app.command()(demo.demo)
    for command in (
        conversations.conversations,
        show.show,
        append.append,
        search.search,
        context.context,
        watch.watch,
        forget.forget,
    ):
        app.command()(with_client(command))
