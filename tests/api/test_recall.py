from grpc import StatusCode

from tests.api.calls import append, assistant, forget, get_context, seqs, tool_calls, tool_result, user, words
from tests.api.memory_calls import call, chatter, section
from tests.api.recount import context_tokens
from tests.harness import refused, wait_until
from tests.load import evidence
from tests.model_stand_in import ModelStandIn, Reply
from turnkeep.v1.turn_pb2 import SOURCE_RECALL

RECALL = {"token_budget": 1500, "recall_tokens": 500}


def found(stub, query, **scope):
    return [(hit.conversation_id, hit.seq) for hit in call(stub, "SearchTurns", query=query, **scope).hits]


def test_recall_holds_most_of_locomos_evidence(server, tenant, test_data):
    figures = evidence.run(test_data, server.address, tenant.key)
    print(f"LoCoMo questions whose evidence is in the context: {figures}")
    assert figures["questions"] == 780 and figures["recall"] >= 0.78


def test_an_old_turn_is_quoted_with_its_speaker_and_date_just_before_the_question(stub):
    append(stub, user("The locker code is 4417.", name="Ana", created_at={"seconds": 1_683_504_000}))
    append(stub, *chatter(100), user("What was the locker code?"))
    context = get_context(stub, **RECALL)
    assert context.turns[-2].source == SOURCE_RECALL and 1 in context.recalled_seqs
    assert "8 May 2023\nAna: The locker code is 4417." in section(context, SOURCE_RECALL)
    assert not set(context.recalled_seqs) & set(seqs(context))
    assert context_tokens(context) <= context.token_count <= 1500
    assert "Order 7 " in section(get_context(stub, **RECALL, query="order 7"), SOURCE_RECALL)


def test_recall_holds_still_during_a_tool_loop_and_is_the_same_on_every_server(two_stubs):
    first, second = two_stubs
    append(first, *chatter(100), user("Which orders are due on day 3?"))
    asked = section(get_context(first, **RECALL), SOURCE_RECALL)
    assert "day 3" in asked
    for step in range(5):
        append(first, tool_calls(f"c{step}"), tool_result(f"c{step}", f"day 3 orders{words(100)}"))
        assert section(get_context(first, **RECALL), SOURCE_RECALL) == asked
    assert get_context(second, **RECALL) == get_context(first, **RECALL)


def test_search_follows_appends_and_forgets_on_a_warm_server(two_stubs):
    first, second = two_stubs
    append(first, user("We sailed to Madeira."), assistant("Lovely."))
    append(first, user("我下周要去北京出差。"), conversation_id="work")
    append(first, user("Madeira is my secret."), user_id="ben")
    assert found(second, "sailing") == [("chat", 1)]
    append(first, user("Madeira again?"), conversation_id="work")
    everywhere = {"conversation_id": None, "all_conversations": True}
    assert sorted(found(second, "Madeira", **everywhere)) == [("chat", 1), ("work", 2)]
    assert found(second, "北京", **everywhere) == [("work", 1)]

    forget(first, conversation_id="chat")
    assert found(second, "Madeira", **everywhere) == [("work", 2)]
    append(first, user("Something else."), assistant("Lovely."))
    assert found(second, "sailing") == []
    for scope in ({"conversation_id": ""}, {"conversation_id": None}):
        with refused(StatusCode.INVALID_ARGUMENT):
            found(second, "Madeira", **scope)


def test_embeddings_find_what_words_do_not_and_a_failing_model_leaves_words(start_server, fresh_database):
    def meaning(text):
        return [1.0, 0.0] if "puppy" in text or "dog" in text else [0.0, 1.0]

    with ModelStandIn(embed=meaning) as model:
        server = start_server("--embedding-url", model.url, "--embedding-model", "m", database=fresh_database)
        stub = server.stub(fresh_database.new_tenant())
        append(stub, *chatter(20), user("We adopted a puppy."), *chatter(20))
        wait_until(lambda: len(fresh_database.query("SELECT FROM turnkeep.embeddings")) == 81)
        assert not call(stub, "SearchTurns", query="dog").unembedded_turns
        assert found(stub, "dog")[0] == ("chat", 41)
        stored = fresh_database.query("SELECT body FROM turnkeep.embeddings")
        assert len({row["body"] for row in stored}) == 81

        wait_until(lambda: not fresh_database.query("SELECT FROM turnkeep.jobs"), "the queue to empty")
        model.script(Reply(status=500))
        assert found(stub, "adopted")[0] == ("chat", 41)
