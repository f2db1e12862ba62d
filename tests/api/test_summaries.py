import pytest
from grpc import StatusCode

from tests.api.calls import append, forget, get_context, user, words
from tests.api.memory_calls import call, chatter, section
from tests.api.recount import context_tokens, text_tokens
from tests.harness import refused, wait_until
from tests.load import evidence
from tests.model_stand_in import ModelStandIn, Pause, Reply, completion
from turnkeep.v1.turn_pb2 import SOURCE_SUMMARY

ON = {"TURNKEEP_SUMMARIES": "true"}


@pytest.fixture
def model():
    with ModelStandIn() as model:
        yield model


@pytest.fixture
def start(start_server, fresh_database, model):
    """Starts a server that summarises with `model`. Jobs are shared, so the database is the test's own."""
    tenant = fresh_database.new_tenant()

    def start(*flags):
        flags = ("--summary-url", model.url, "--summary-model", "stand-in", *flags)
        server = start_server(*flags, env=ON, database=fresh_database)
        return server, server.stub(tenant)

    return start


def summarised(stub, budget=2000):
    def caught_up():
        context = get_context(stub, token_budget=budget)
        return None if context.unsummarized_turns else context

    return wait_until(caught_up, "the summary")


def idle(database):
    wait_until(lambda: not database.query("SELECT FROM turnkeep.jobs"), "the queue to empty")


def test_the_default_summariser_works_only_for_budgets_that_callers_use(start_server, fresh_database):
    stub = start_server(env=ON, database=fresh_database).stub(fresh_database.new_tenant())
    for name in ("chat", "roomy"):
        append(stub, user("The contract with Nordvik AB is worth 4,200 euros."), conversation_id=name)
        append(stub, *chatter(100), conversation_id=name)
    before = get_context(stub, conversation_id="roomy", token_budget=8000)
    context = summarised(stub)
    assert "Nordvik" in section(context, SOURCE_SUMMARY)
    assert context.source_tokens.summary <= 400 and context_tokens(context) == context.token_count <= 2000
    assert not call(stub, "GetSummary", conversation_id="roomy").HasField("summary")
    # It changed neither the turns nor anything that a writer may have read.
    whole = get_context(stub, token_budget=8000)
    assert (len(whole.turns), whole.version) == (201, before.version)
    append(stub, user("next"), expected_head_seq=before.head_seq)


def test_the_default_summary_keeps_more_answers_than_the_newest_turns(
    start_server, fresh_database, test_data
):
    server = start_server(env=ON, database=fresh_database)
    kept = evidence.run_summaries(test_data, server.address, fresh_database.new_tenant().key)
    print(f"Short answers of LoCoMo that were kept: {kept}")
    assert kept["summary"] > kept["newest_turns"]


def test_a_callers_summary_replaces_older_ones_on_every_server(two_stubs):
    first, second = two_stubs
    append(first, *chatter(100))
    call(first, "PutSummary", text="The first one.", through_seq=190)
    assert "first one" in section(get_context(second, token_budget=2000), SOURCE_SUMMARY)
    call(first, "PutSummary", text="The second one.", through_seq=20)
    context = get_context(second, token_budget=2000)
    assert "second one" in section(context, SOURCE_SUMMARY)
    assert context.unsummarized_turns == context.omitted_turns - 20
    assert section(get_context(second, token_budget=8000), SOURCE_SUMMARY) == ""
    with refused(StatusCode.NOT_FOUND):
        call(first, "PutSummary", text="Too far.", through_seq=201)


def test_while_the_model_fails_the_old_summary_stands_and_the_gap_is_reported(start, model):
    server, stub = start("--model-timeout-seconds", "0.3")
    append(stub, *chatter(100))
    call(stub, "PutSummary", text="The old summary.", through_seq=100)
    model.script(Reply(status=429), Pause(), completion(""))
    for failures in (1, 2, 3):
        context = get_context(stub, token_budget=2000)
        assert "old summary" in section(context, SOURCE_SUMMARY) and context.unsummarized_turns > 0
        wait_until(lambda tries=failures: f"failed on try {tries}" in server.logs)
    assert "Summary 4." in section(summarised(stub), SOURCE_SUMMARY)
    assert "The old summary." in model.requests[3].prompt


def test_a_summary_made_before_a_forget_is_discarded(start, model, fresh_database):
    _, stub = start()
    model.script(pause := Pause())
    append(stub, *chatter(50))
    get_context(stub, token_budget=2000)
    assert pause.reached.wait(30)
    forget(stub, everything=True)
    append(stub, *chatter(50))
    pause.resume.set()
    assert "Summary 2." in section(summarised(stub), SOURCE_SUMMARY)
    assert "Summary 1." not in model.requests[1].prompt


def test_a_summary_made_before_an_edit_is_discarded(start, model):
    _, stub = start()
    model.script(pause := Pause())
    append(stub, user("My code is marker."), *chatter(50))
    get_context(stub, token_budget=2000)
    assert pause.reached.wait(30) and "marker" in model.requests[0].prompt
    call(stub, "EditTurn", seq=1, turn=user("Nothing."))
    pause.resume.set()
    assert "Summary 2." in section(summarised(stub), SOURCE_SUMMARY)
    assert "Summary 1." not in model.requests[1].prompt and "marker" not in model.requests[1].prompt


def test_a_job_survives_a_killed_server(start, model):
    server, stub = start("--job-lease-seconds", "1")
    model.script(pause := Pause())
    append(stub, *chatter(50))
    get_context(stub, token_budget=2000)
    assert pause.reached.wait(30)
    server.kill()
    _, stub = start()
    assert wait_until(lambda: call(stub, "GetSummary").summary.text) == "Summary 2."


def test_a_worker_whose_lease_has_passed_to_another_is_refused(start, model, fresh_database):
    _, stub = start()
    model.script(late := Pause(), successor := Pause())
    append(stub, *chatter(50))
    get_context(stub, token_budget=2000)
    assert late.reached.wait(30)
    fresh_database.query("UPDATE turnkeep.jobs SET due_at = now()")
    assert successor.reached.wait(30)
    # The late worker is made to reach PostgreSQL, and to finish there, before its successor.
    with fresh_database.holding("SELECT FROM turnkeep.conversations WHERE user_id = 'ana' FOR UPDATE"):
        late.resume.set()
        wait_until(fresh_database.blocked_statements)
    call(stub, "GetPins")
    successor.resume.set()
    assert wait_until(lambda: call(stub, "GetSummary").summary.text) == "Summary 2."


def test_a_large_import_is_summarised_in_pieces_that_fit_the_model(start, model, fresh_database):
    _, stub = start("--summary-window", "8000")
    append(stub, *(user(f"Part {number}.{words(500)}") for number in range(150)))
    append(stub, user(f"{words(50_000)} The very end."))
    append(stub, *(user(f"Part {number}.{words(500)}") for number in range(150, 300)))
    summarised(stub)
    idle(fresh_database)
    prompts = [request.prompt for request in model.requests]
    assert max(map(text_tokens, prompts)) < 6000
    assert all(any(mark in prompt for prompt in prompts) for mark in ("Part 0.", "very end", "Part 295."))


def test_half_a_surrogate_pair_from_the_model_does_not_stick_the_job(start, model):
    _, stub = start()
    model.script(Reply(rb'{"choices": [{"message": {"content": "Cut at \ud83d"}}]}'))
    append(stub, *chatter(50))
    assert "Cut at" in section(summarised(stub), SOURCE_SUMMARY)
