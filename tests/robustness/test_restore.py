"""The database goes back to a backup under two servers that have cached everything since."""

import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import grpc
import pytest
from grpc import StatusCode

import turnkeep
from tests.api.calls import append, forget, get_context, user
from tests.api.chat_calls import Reply, Watch, list_turns, text
from tests.api.memory_calls import call, chatter
from tests.harness import Server, refused, wait_until
from tests.robustness.logs import errors_in
from turnkeep.v1.turn_pb2 import TURN_STATUS_INTERRUPTED
from turnkeep_server.errors import Unavailable
from turnkeep_server.store.database import open_database

USERS = ("ana", "replaced")
WATCHED = ("watched", "edited", "streamed", "rewound", "untouched")


def write(stub, word, user_id="ana"):
    """The same ids, and as many changes, whatever the word."""
    append(stub, user(f"The password is {word}.", id="password"), *chatter(30), user_id=user_id)
    append(stub, user(f"Thank you, {word}.", id="thanks"), user_id=user_id)
    call(stub, "AddFact", user_id=user_id, text=f"Her password is {word}.")
    call(stub, "AddDecision", user_id=user_id, decision_id="choice", text=f"Use {word}.")
    call(stub, "PutSummary", user_id=user_id, text=f"About {word}.", through_seq=10)
    call(stub, "PromoteFact", user_id=user_id, project_id="team", key=user_id, text=f"Ours is {word}.")


def begin(stub, user_id):
    call(stub, "SetFactsEnabled", user_id=user_id, enabled=True)
    call(stub, "AddProjectMember", user_id=user_id, project_id="team")
    append(stub, user("A kept password.", id="kept"), user_id=user_id, project_id="team")


def served(stub, user_id):
    """What each read that may come from a cache answers."""
    answers = {
        "context": get_context(stub, user_id),
        "trimmed": get_context(stub, user_id, token_budget=1000, query="password"),
        "recall": get_context(stub, user_id, token_budget=1000, recall_tokens=200, query="password"),
        "search": call(stub, "SearchTurns", user_id=user_id, query="password"),
        "facts": call(stub, "ListFacts", user_id=user_id),
    }
    return {name: str(answer) for name, answer in answers.items()}


def reconnected(read):
    """A server may learn that its connections are no good only by using them."""

    def attempt():
        try:
            return read()
        except grpc.RpcError as error:
            if error.code() != StatusCode.UNAVAILABLE:
                raise
            return None

    return wait_until(attempt, "the server to reconnect")


def replace(database, backup):
    """A server's poll can deadlock with the drop, and PostgreSQL may then pick either to fail."""
    with suppress(subprocess.CalledProcessError):
        database.restore(b"SET client_min_messages = error; DROP SCHEMA turnkeep CASCADE;\n" + backup)
        return True
    return False


def last_words(watch):
    with pytest.raises(grpc.RpcError) as failure:
        watch.read()
    return failure.value.code()


@pytest.fixture(scope="module", params=["connections cut", "connections kept"])
def restored(request, postgres):
    """Since the backup, "lost" was written and read. The user "replaced" was also given another key."""
    with ExitStack() as stack:
        database = stack.enter_context(postgres.new_database())
        tenant = database.new_tenant()
        servers = [stack.enter_context(Server(database)).launch() for _ in range(2)]
        stubs = [server.wait_ready().stub(tenant) for server in servers]
        for user_id in (*USERS, *WATCHED, "listened", "replying"):
            begin(stubs[0], user_id)
        client = stack.enter_context(turnkeep.Client(servers[1].address, api_key=tenant.key))
        # This one's row in `watches` is in the backup, so its server misses nothing afterwards.
        followed = client.conversation(user_id="listened", conversation_id="chat").watch(0)
        next(followed)
        replies = [Reply(stubs[0], "replying").write("Kept.") for _ in range(2)]
        backup = database.dump()

        forget(stubs[0], "replaced", everything=True)
        begin(stubs[0], "replaced")
        for user_id in (*USERS, "watched", "rewound"):
            write(stubs[0], "lost", user_id)
        call(stubs[0], "EditTurn", user_id="edited", seq=1, turn=user("lost"))
        for stub in stubs:
            assert all("lost" in answer for user_id in USERS for answer in served(stub, user_id).values())
        for reply in (*replies, Reply(stubs[0], "streamed")):
            reply.write(" lost")
        for _ in range(3):
            append(stubs[0], user("lost"), user_id="listened")
            next(followed)
        watches = {name: Watch(stubs[1], user_id=name) for name in WATCHED}
        newer_key = servers[1].stub(database.new_tenant(tenant.name))
        get_context(newer_key)

        wait_until(lambda: replace(database, backup), "the restore")
        if request.param == "connections cut":
            with database.outage():
                pass
        yield SimpleNamespace(
            stubs=stubs, watches=watches, newer_key=newer_key, followed=followed, replies=replies
        )
        assert [error for server in servers for error in errors_in(server.logs)] == []


@pytest.mark.parametrize("user_id", USERS)
def test_servers_serve_only_what_the_database_now_holds(restored, user_id):
    first, second = restored.stubs
    answers = reconnected(lambda: served(first, user_id))
    assert "kept" in answers["context"]
    assert not [name for name, answer in answers.items() if "lost" in answer]
    # The second server is not asked until the conversation is back at the version that it has cached.
    reconnected(lambda: write(first, "found", user_id) or True)
    for stub in (second, first):
        for name, answer in reconnected(lambda stub=stub: served(stub, user_id)).items():
            assert ("found" in answer, "lost" in answer) == (True, False), name
    reconnected(lambda: append(second, user("Sealed under the restored key."), user_id=user_id))
    assert text(get_context(first, user_id).turns[-1]) == "Sealed under the restored key."


def test_an_api_key_made_after_the_backup_stops_working(restored):
    def is_refused():
        try:
            get_context(restored.newer_key)
        except grpc.RpcError as error:
            return error.code() == StatusCode.UNAUTHENTICATED
        return False

    wait_until(is_refused, "the key to be refused")


def test_an_open_watch_that_is_ahead_of_the_backup_ends(restored):
    assert last_words(restored.watches["rewound"]) in (StatusCode.FAILED_PRECONDITION, StatusCode.UNAVAILABLE)


@pytest.mark.parametrize("user_id", ["watched", "edited", "streamed"])
def test_a_watch_does_not_resume_from_a_version_that_was_made_again(restored, user_id):
    first, second = restored.stubs
    if user_id == "edited":
        reconnected(lambda: call(first, "EditTurn", user_id=user_id, seq=1, turn=user("found")))
    elif user_id == "streamed":
        reconnected(lambda: Reply(first, user_id)).write("found")
    else:
        reconnected(lambda: write(first, "found", user_id) or True)
    replay = str(reconnected(lambda: Watch(second, user_id=user_id, after_version=0)).events)
    assert ("found" in replay, "lost" in replay) == (True, False)
    with refused(StatusCode.FAILED_PRECONDITION) as failure:
        reconnected(lambda: Watch(second, user_id=user_id, resume_token=restored.watches[user_id].token))
    assert failure.reason == "DATABASE_REWOUND"


def test_a_watch_that_the_restore_took_nothing_from_resumes(restored):
    first, second = restored.stubs
    reconnected(lambda: append(first, user("found", id="next"), user_id="untouched"))
    token = restored.watches["untouched"].token
    watch = reconnected(lambda: Watch(second, user_id="untouched", resume_token=token))
    assert [text(event.appended) for event in watch.events] == ["found"]


def test_the_client_raises_for_a_watch_that_was_open_before_the_backup(restored):
    reconnected(lambda: append(restored.stubs[0], user("found"), user_id="listened"))
    with pytest.raises(turnkeep.errors.FailedPrecondition):
        next(restored.followed)


def test_a_reply_that_lost_chunks_ends_as_interrupted_with_the_text_before_them(restored):
    stub, (continued, finished) = restored.stubs[0], restored.replies
    for go_on in (lambda: continued.write(" More."), finished.finish):
        with pytest.raises(grpc.RpcError) as failure:
            go_on()
        assert failure.value.code() in (
            StatusCode.FAILED_PRECONDITION,
            StatusCode.ABORTED,
            StatusCode.UNAVAILABLE,
        )
    wait_until(lambda: len(reconnected(lambda: list_turns(stub, user_id="replying"))) == 3)
    ended = [(text(turn), turn.status) for turn in list_turns(stub, user_id="replying")[1:]]
    assert ended == [("Kept.", TURN_STATUS_INTERRUPTED)] * 2


async def test_a_statement_prepared_before_the_restore_is_unavailable_once(fresh_database):
    statement, claim = "SELECT ($1::turnkeep.lease).id", ("mine", 1, 1, 1)
    async with open_database(fresh_database.url, 1) as database:
        assert await database.fetchval(statement, claim) == "mine"
        assert replace(fresh_database, fresh_database.dump())
        with pytest.raises(Unavailable):
            await database.fetchval(statement, claim)
        assert await database.fetchval(statement, claim) == "mine"
