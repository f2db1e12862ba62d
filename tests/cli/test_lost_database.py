"""A database that restarts or falls silent under load. Each case has the cluster to itself."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from grpc import StatusCode

from tests import pooler
from tests.api.calls import append, forget, get_context, texts, user
from tests.api.memory_calls import call
from tests.harness import Database, refused, wait_until
from tests.traffic import traffic
from turnkeep_server.store.cluster import private_cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with private_cluster(tmp_path_factory.mktemp("own-cluster")) as url:
        yield Database(url)


def postmaster(cluster):
    (row,) = cluster.query("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    return psutil.Process(row["pid"]).parent()


def restart(cluster):
    """A fast shutdown. `private_cluster` starts it again."""
    stopping = postmaster(cluster)
    stopping.send_signal(signal.SIGINT)
    wait_until(lambda: not stopping.is_running(), "PostgreSQL to stop")


@contextlib.contextmanager
def frozen(cluster):
    parent = postmaster(cluster)
    parent.suspend()
    processes = [parent, *parent.children()]
    try:
        _signal(processes, signal.SIGSTOP)
        yield
    finally:
        _signal(processes, signal.SIGCONT)


def _signal(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@pytest.mark.skipif(not pooler.PROGRAM, reason=pooler.MISSING)
def test_a_restart_behind_a_pooler_is_unavailable_and_loses_nothing(start_server, cluster):
    with pooler.behind_pooler(cluster.url) as database:
        stub = start_server(database=database).stub(database.new_tenant())

        def step(number):
            append(stub, user(str(number)), user_id=f"user-{number % 4}", context={})

        with traffic(step, threads=4) as record:
            record.wait_for_more(20)
            # The pooler hides a restart that falls between transactions, so it may take more than one.
            while not record.failures:
                restart(cluster)
                record.wait_for_more(40)
        assert set(record.failures) == {StatusCode.UNAVAILABLE}
        stored = [text for number in range(4) for text in texts(get_context(stub, f"user-{number}"))]
        assert len(stored) == len(set(stored)) and set(map(str, record.done)) <= set(stored)


def test_a_silent_database_leaves_no_call_waiting(start_server, cluster):
    server = start_server("--database-connections", 2, database=cluster)
    stub = server.stub(cluster.new_tenant())
    append(stub, user("before"), context={})
    attempts = [
        lambda: get_context(stub),
        lambda: append(stub, user("during"), conversation_id="other"),
        lambda: call(stub, "AddProjectMember", project_id="launch"),
        lambda: forget(stub, "ben", everything=True),
    ] * 10

    def fails(attempt):
        # One after another, these would outlast their deadlines.
        with refused(StatusCode.UNAVAILABLE):
            attempt()

    with frozen(cluster), ThreadPoolExecutor(len(attempts)) as pool:
        list(pool.map(fails, attempts))
        with refused(StatusCode.UNAVAILABLE) as failure:
            get_context(stub)
        assert "stopped answering" in failure.message
    wait_until(lambda: "the database is back" in server.logs)
    assert texts(append(stub, user("after"), context={}).context) == ["before", "after"]
