"""The demo's story. Only what the users say is scripted: every result is read from the server."""

import itertools
import secrets
import time
from collections.abc import Iterator

from turnkeep import Client, Context, Conversation, NotFound, Turn, make_turns, text_of
from turnkeep.v1.turn_pb2 import Source
from turnkeep_server.cli.people.chart import print_chart
from turnkeep_server.cli.people.forget import outcome
from turnkeep_server.cli.people.screen import Screen, clipped, counted

_BUDGET = 1200
_RECALL = 70
_SUMMARY_PATIENCE_SECONDS = 30
_QUOTED_LINES = 5
_QUESTION = "We're locked out. Where did the host leave the spare key?"

_HIDING_PLACES = ("under the blue flowerpot", "behind the shutter", "at the bakery next door")
_PLACES = (
    *("Alfama", "Belém", "Sintra", "Cascais", "Chiado", "Graça", "Estrela", "Mouraria", "Baixa", "Ajuda"),
    *("Alcântara", "Marvila", "Almada", "Setúbal", "Ericeira", "Mafra", "Óbidos", "Évora", "Tomar", "Nazaré"),
)
_TOPICS = (
    ("Is {} worth a visit?", "Yes. Give {} half a day, and go early, before it gets busy."),
    ("How do we get to {}?", "Public transport will take you to {}. Check when the last one comes back."),
    ("Where should we eat in {}?", "Leave the main street of {} and ask for the dish of the day."),
    ("What if it rains in {}?", "Find a church or a café in {} and wait. Showers pass quickly."),
    ("Is {} hard on foot?", "Expect cobbles in {}, so wear shoes with a good grip."),
)


def tell_story(screen: Screen, client: Client) -> None:
    ana, ben = client.conversation("ana", "trip"), client.conversation("ben", "trip")

    _chapter(screen, "1. Two users each have a conversation called trip")
    # Chosen for each run and not kept, so the only way to print it later is to get it from the server.
    ana.append(list(_long_chat(secrets.choice(_HIDING_PLACES))))
    client.conversation("ana", "recipes").append("How long do I soak salt cod?")
    ben.append("Find me a night train to Vienna.")
    for user in ("ana", "ben"):
        _holdings(screen, client, user)

    _chapter(screen, "2. Ana pins a decision")
    _say(screen, ana.add_decision("We travel by train and tram. No rental car.").text)

    _chapter(screen, f"3. She asks a question, and the model has room for {_BUDGET:,} tokens")
    ana.append(_QUESTION)
    _say(screen, _QUESTION)
    screen.line()
    context = _summarised_context(ana)
    print_chart(screen, context.message, _BUDGET)

    _chapter(screen, "4. What the model still knows of the turns that were left out")
    _quote(screen, context, Source.SOURCE_PINS, "Pinned")
    _quote(screen, context, Source.SOURCE_SUMMARY, "Summarised in the background")
    _quote(screen, context, Source.SOURCE_RECALL, "Recalled for this question")

    _chapter(screen, '5. Both search for "spare key"')
    for user in ("ana", "ben"):
        hits = client.user(user).search("spare key")
        _say(screen, f"{user} finds {counted(len(hits), 'turn')}.")

    _chapter(screen, "6. Forget the conversation, twice")
    for _ in range(2):
        _say(screen, outcome("ana", "trip", ana.forget()))
    try:
        _say(screen, f"Its context has {counted(ana.get_context().token_count, 'token')}.")
    except NotFound as error:
        _say(screen, f"Asking for its context now fails: {error}.")
    _holdings(screen, client, "ana")

    _chapter(screen, "7. Forget the user")
    _say(screen, outcome("ana", None, client.user("ana").forget()))
    for user in ("ana", "ben"):
        _holdings(screen, client, user)


def _long_chat(hiding_place: str) -> Iterator[Turn]:
    yield from make_turns("You are a travel assistant. Be brief.", role="system")
    exchanges = [
        ("I want to plan 12 days around Lisbon in May, for under 2,000 euros.", "Gladly. Where first?"),
        *((ask.format(at), answer.format(at)) for at, (ask, answer) in itertools.product(_PLACES, _TOPICS)),
    ]
    exchanges.insert(8, (f"The host keeps a spare key {hiding_place}.", "Noted."))
    for question, answer in exchanges:
        yield from make_turns(question)
        yield from make_turns(answer, role="assistant")


def _summarised_context(chat: Conversation) -> Context:
    """The first call sets the summariser going. No call waits for it, so this one asks again."""
    deadline = time.monotonic() + _SUMMARY_PATIENCE_SECONDS
    while True:
        context = chat.get_context(token_budget=_BUDGET, recall_tokens=_RECALL)
        if not context.unsummarized_turns or time.monotonic() > deadline:
            return context
        time.sleep(0.05)


def _quote(screen: Screen, context: Context, source: Source, title: str) -> None:
    screen.line(f"  {title}:")
    section = "".join(text_of(turn) for turn in context.turns if turn.source == source)
    # Without the section's tags. A summary is one line, with bars between its speakers.
    lines = [line for quoted in section.splitlines()[1:-1] for line in quoted.split(" | ")]
    for line in lines[:_QUOTED_LINES] or ["(nothing)"]:
        screen.line("    ", (clipped(line.removeprefix("- "), screen.width - 4), "cyan"))
    if len(lines) > _QUOTED_LINES:
        screen.line((f"    and {counted(len(lines) - _QUOTED_LINES, 'more line')}", "dim"))


def _holdings(screen: Screen, client: Client, user: str) -> None:
    held = [
        f"{each.conversation_id} ({counted(each.turn_count, 'turn')}, {counted(each.token_count, 'token')})"
        for each in client.user(user).list_conversations()
    ]
    _say(screen, f"{user} has {' and '.join(held) or 'no conversations'}.")


def _chapter(screen: Screen, title: str) -> None:
    screen.line()
    screen.paragraph(title, "bold")
    screen.flush()


def _say(screen: Screen, text: str) -> None:
    screen.paragraph(text, indent=2)
