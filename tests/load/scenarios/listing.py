"""A page of turns or of conversations, out of very many against out of few"""

import itertools

from tests.load import workload
from tests.load.bench import TOTAL_CPU, Bench, Load, Target
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.conversation_pb2 import CreateConversationRequest, ListConversationsRequest
from turnkeep.v1.history_pb2 import ListTurnsRequest

PAGE = 50


def run(bench: Bench) -> None:
    server = bench.turnkeep()
    few, many = 100, bench.pick(100_000, quick=2000)
    turns = Writer("long").turns(many)
    for size in (few, many):
        workload.store(server, size, turns[-size:])
        _create(server, f"lister-{size}", size)

    listings = {
        "newest turns": lambda size: ListTurnsRequest(**workload.owner(size), newest_first=True),
        "oldest turns": lambda size: ListTurnsRequest(**workload.owner(size)),
        "conversations": lambda size: ListConversationsRequest(user_id=f"lister-{size}"),
    }
    loads = {}
    for (name, request_for), size in itertools.product(listings.items(), (few, many)):
        request = request_for(size)
        request.page_size = PAGE
        method = request.DESCRIPTOR.name.removesuffix("Request")
        load = Load(server, method, itertools.repeat(request), bench.pick(600, quick=200), in_flight=8)
        (page,) = workload.answers(load, 1)
        if len(page.turns if method == "ListTurns" else page.conversations) != PAGE:
            raise BenchError(f"the page of {name} is not full")
        loads[f"{name}, of {size:,}"] = load

    rounds = bench.compare(loads)
    for name in listings:
        bench.report.ratio(
            f"{name}, server and PostgreSQL CPU at {many:,} against {few}",
            rounds.ratio(TOTAL_CPU, f"{name}, of {many:,}", f"{name}, of {few:,}"),
            at_most=1.2,
        )


def _create(server: Target, user_id: str, count: int) -> None:
    requests = (
        CreateConversationRequest(
            user_id=user_id, conversation_id=f"{n:06}", conversation={"title": f"Trip {n:06}"}
        )
        for n in range(count)
    )
    Load(server, "CreateConversation", requests, count).send()
