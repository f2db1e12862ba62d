"""`turnkeep context`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from turnkeep_server.cli.people.arguments import AsJson, ConversationId, UserId
from turnkeep_server.cli.people.screen import Screen

if TYPE_CHECKING:
    from turnkeep import Client


def _tokens(help: str, least: int = 0) -> Any:
    return typer.Option(min=least, max=2_000_000, metavar="TOKENS", help=help)


def context(
    client: "Client",
    user: UserId,
    conversation: ConversationId,
    budget: Annotated[int, _tokens("The most that the context may take.", 1)] = 8000,
    reserve: Annotated[int, _tokens("To leave free, for tools and the reply.")] = 0,
    recall: Annotated[int, _tokens("For older turns that match the question.")] = 0,
    query: Annotated[
        str, typer.Option(metavar="TEXT", help="What to recall. Default: the latest user turn.")
    ] = "",
    instructions: Annotated[
        str, typer.Option(metavar="TEXT", help="A system prompt in place of the stored ones.")
    ] = "",
    tokenizer: Annotated[
        str, typer.Option(metavar="NAME", help="o200k_base, cl100k_base, anthropic or gemini.")
    ] = "",
    trim: Annotated[Literal["stable", "fill"], typer.Option(help="Where the window starts.")] = "stable",
    provider: Annotated[
        Literal["openai_chat", "openai_responses", "anthropic", "gemini"] | None,
        typer.Option(
            "--format", metavar="FORMAT", help="openai_chat, openai_responses, anthropic or gemini."
        ),
    ] = None,
    text: Annotated[bool, typer.Option("--text", help="Also print what the model would read.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw how a token budget is spent, and what is left out."""
    from turnkeep_server.cli.people.chart import print_chart
    from turnkeep_server.cli.people.transcript import print_turn

    built = client.conversation(user, conversation).get_context(
        token_budget=budget,
        reserve_tokens=reserve,
        recall_tokens=recall,
        query=query,
        instructions=instructions,
        tokenizer=tokenizer,
        trim=trim,
        format=provider,
    )
    with Screen() as screen:
        if as_json:
            screen.json(built.message)
            return
        if text:
            for turn in built.turns:
                print_turn(screen, turn)
            screen.paragraph(built.request_json)
            screen.line()
        print_chart(screen, built.message, budget, reserve)
