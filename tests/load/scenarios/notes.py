"""Warm GetContext with a summary, pins and facts, against a plain one"""

from tests.api.memory_calls import call
from tests.load import workload
from tests.load.bench import SERVER_CPU, Bench
from tests.load.report import BenchError
from tests.load.text import Writer


def run(bench: Bench) -> None:
    # Without jobs, the plain conversations get no summary.
    turnkeep = bench.turnkeep("--no-summaries")
    plain = workload.populate(bench, turnkeep)
    noted = range(len(plain), 2 * len(plain))
    stub = bench.keyed(turnkeep)
    for number in noted:
        writer, ids = Writer(number), workload.owner(number)
        user = {"user_id": ids["user_id"]}
        call(stub, "AddProjectMember", **user, project_id="project")
        call(stub, "AppendTurn", **ids, project_id="project", turns=writer.turns(workload.TURNS))
        call(stub, "PutSummary", **ids, text=" ".join(writer.sentence() for _ in range(20)))
        call(stub, "SetFactsEnabled", **user, enabled=True)
        call(
            stub, "PromoteFact", **user, project_id="project", key=f"key {number % 5}", text=writer.sentence()
        )
        for seq in (1, 3, 5):
            call(stub, "PinTurn", **ids, seq=seq)
            call(stub, "AddFact", **user, text=writer.sentence())
    calls = bench.pick(4000, quick=600)
    loads = {"plain": workload.reads(turnkeep, plain, calls), "notes": workload.reads(turnkeep, noted, calls)}
    samples = {name: workload.answers(load, len(plain)) for name, load in loads.items()}
    workload.check_contexts(bench, samples, like_sized=False)
    spent = [answer.context.source_tokens for answer in samples["notes"]]
    if not all(each.pins and each.facts and each.summary for each in spent):
        raise BenchError("a context lacks its pins, facts or summary")
    cost = bench.compare(loads).ratio(SERVER_CPU, "notes", "plain")
    bench.report.ratio("server CPU with notes, against plain", cost, at_most=1.3)
