"""The conversations and requests that several scenarios share."""

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence

from tests.load.bench import SERVER_CPU, TOTAL_CPU, Bench, Load, Rounds, Target
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.context_pb2 import TRIM_FILL, ContextOptions
from turnkeep.v1.memory_pb2 import AppendTurnRequest, GetContextRequest, GetContextResponse
from turnkeep.v1.turn_pb2 import Turn

BUDGET = 4000
TURNS = 100
_APPEND_LIMIT = 1000


def options(**changes) -> ContextOptions:
    """The default trim leaves part of the budget unused, which would flatter Turnkeep beside a baseline."""
    return ContextOptions(**{"token_budget": BUDGET, "trim": TRIM_FILL, **changes})


def owner(number: int | str) -> dict[str, str]:
    """The ids of a conversation. Each belongs to a user of its own, and so has its own key."""
    return {"user_id": f"user-{number}", "conversation_id": f"conversation-{number}"}


def store(target: Target, number: int | str, turns: Sequence[Turn], **ids: str) -> None:
    for start in range(0, len(turns), _APPEND_LIMIT):
        request = AppendTurnRequest(**owner(number) | ids, turns=turns[start : start + _APPEND_LIMIT])
        target.stub.AppendTurn(request, metadata=target.tenant.metadata)


def populate(bench: Bench, *targets: Target) -> range:
    """Gives each target the same conversations, all longer than the budget, and returns their numbers."""
    numbers = range(bench.pick(200, quick=64))
    for number in numbers:
        turns = Writer(number).turns(TURNS)
        for target in targets:
            store(target, number, turns)
    bench.analyze_others()
    return numbers


def reads(target: Target, numbers: Sequence[int | str], calls: int, **changes) -> Load:
    requests = [GetContextRequest(**owner(number), options=options(**changes)) for number in numbers]
    return Load(target, "GetContext", itertools.cycle(requests), calls)


def appends(target: Target, numbers: Sequence[int], calls: int, seed: str = "appends", **fields) -> Load:
    """One new turn a call. Two loads on one conversation need different seeds, or their turn ids repeat."""

    def requests() -> Iterator[AppendTurnRequest]:
        writer = Writer(seed)
        for lap in itertools.count():
            for number in numbers:
                yield AppendTurnRequest(**owner(number), turns=[writer.turn(lap)], **fields)

    return Load(target, "AppendTurn", requests(), calls)


def answers(load: Load, count: int) -> list[GetContextResponse]:
    """Makes the load's next calls one at a time, to see the answers that ghz throws away."""
    call = getattr(load.target.stub, load.method)
    return [call(request, metadata=load.target.tenant.metadata) for request in load.take(count)]


def check_contexts(bench: Bench, samples: Mapping[str, Sequence], *, like_sized: bool = True) -> None:
    """Stops a comparison whose contexts are not near the budget, or not of one size."""
    sizes = {
        name: {
            "tokens": statistics.fmean(answer.context.token_count for answer in sample),
            "bytes": statistics.fmean(answer.ByteSize() for answer in sample),
        }
        for name, sample in samples.items()
    }
    described = "; ".join(
        f"{name} {size['tokens']:,.0f} tokens in {size['bytes']:,.0f} bytes" for name, size in sizes.items()
    )
    bench.report.note(f"Mean answer: {described}.")
    if not all(0.8 * BUDGET <= size["tokens"] <= BUDGET for size in sizes.values()):
        raise BenchError(f"the contexts are not close to {BUDGET:,} tokens")
    lengths = [size["bytes"] for size in sizes.values()]
    if like_sized and min(lengths) < 0.8 * max(lengths):
        raise BenchError("the answers differ too much in size to be compared")


def typical(sample: Sequence) -> bytes:
    """The answer of median size, for the fixed handler to repeat."""
    return sorted((answer.SerializeToString() for answer in sample), key=len)[len(sample) // 2]


def check_appended(numbers: Sequence[int], *loads: Load) -> None:
    """A repeated turn id is answered without a write, so count what one target's appends really stored."""
    heads = answers(reads(loads[0].target, numbers, 0), len(numbers))
    stored = sum(answer.context.head_seq - TURNS for answer in heads)
    if stored != (sent := sum(load.taken for load in loads)):
        raise BenchError(f"{sent:,} appends stored {stored:,} turns")


def report_against_baselines(
    bench: Bench, rounds: Rounds, *, fixed: float | None = None, textbook: float | None = None
) -> None:
    bench.report.ratio(
        "calls per CPU second of the server, against the fixed handler",
        rounds.ratio(SERVER_CPU, "fixed handler", "Turnkeep"),
        at_least=fixed,
    )
    bench.report.ratio(
        "calls per CPU second of the server and PostgreSQL, against the textbook",
        rounds.ratio(TOTAL_CPU, "textbook", "Turnkeep"),
        at_least=textbook,
    )


def check_formatted(sample: Sequence) -> None:
    if not all(answer.context.request_json for answer in sample):
        raise BenchError("a format was asked for, and the answer has no request_json")
