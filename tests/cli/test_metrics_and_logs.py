"""What a server tells its operator, and what it never does."""

import json
import re
import subprocess
import sys

import httpx
import psutil
import pytest
from grpc import StatusCode
from prometheus_client.parser import text_string_to_metric_families

from tests.api.calls import append, get_context, user
from tests.harness import ROOT, refused, wait_until

METRICS = ("--metrics-listen", "127.0.0.1:0")


def scrape(server):
    return httpx.get(re.search(r"http://\S+/metrics", server.logs)[0], trust_env=False).text


def metric(server, name, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(scrape(server))
        for sample in family.samples
        if sample.name == f"turnkeep_{name}" and labels.items() <= sample.labels.items()
    )


@pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")
def test_metrics_add_up_over_workers_and_outlive_them(start_server, tenant):
    server = start_server(*METRICS, "--workers", 2)

    def append_over_new_connections(total):
        for _ in range(16):
            append(server.stub(tenant), user("hello"))
        wait_until(lambda: metric(server, "calls_total", method="AppendTurn", code="OK") == total)

    append_over_new_connections(16)
    workers = set(psutil.Process(server.process.pid).children())
    for worker in workers:
        worker.kill()
    wait_until(lambda: metric(server, "workers") == 0)
    assert metric(server, "calls_total") == 16
    wait_until(lambda: metric(server, "workers") == 2)
    append_over_new_connections(32)
    assert metric(server, "call_seconds_bucket", le="+Inf") == metric(server, "call_seconds_count") == 32


def test_metrics_and_logs_tell_what_happened_and_not_to_whom(start_server, fresh_database):
    server = start_server(
        *METRICS, "--log-level", "debug", "--database-connections", 3, database=fresh_database
    )
    tenant = fresh_database.new_tenant()
    stub, ids = server.stub(tenant), {"user_id": "MARKER-user", "conversation_id": "MARKER-chat"}
    append(stub, user("MARKER text"), **ids)
    for _ in range(3):
        get_context(stub, **ids)
    fresh_database.query("""
        INSERT INTO turnkeep.jobs
            (user_id, tenant, conversation_id, kind, tokens, spare_tokens, after_seq, due_at)
        SELECT user_id, tenant, conversation_id, 'summary', 0, 0, 0, now() - interval '1 hour'
        FROM turnkeep.conversations
    """)
    # PostgreSQL's message for this quotes the row.
    fresh_database.query("ALTER TABLE turnkeep.conversations ADD CHECK (false) NOT VALID")
    with refused(StatusCode.INTERNAL) as failure:
        append(stub, user("MARKER again"), **ids)

    wait_until(lambda: metric(server, "calls_total", code="INTERNAL") and metric(server, "job_lag_seconds"))
    assert 3600 <= metric(server, "job_lag_seconds") < 3700
    assert [metric(server, "cache_lookups_total", result=result) for result in ("hit", "miss")] == [2, 1]
    assert metric(server, "batch_size_sum") >= metric(server, "batch_size_count") >= 3
    lines = [json.loads(line) for line in server.logs.splitlines() if line.startswith("{")]
    assert [line["code"] for line in lines if "code" in line] == ["OK"] * 4 + ["INTERNAL"]
    assert any(line["level"] == "error" and line["frames"] for line in lines)
    told = server.logs + scrape(server) + failure.message
    assert "MARKER" not in told and tenant.key not in told

    manual = (ROOT / "docs" / "operations.md").read_text()
    assert all(f"`{name}" in manual for name in re.findall(r"# TYPE (\w+)", scrape(server)))
    beside_the_pool = int(re.search(r"`--database-connections` plus (\d+)", manual)[1])
    assert metric(server, "database_connections_limit") == 3 + beside_the_pool


def test_libraries_put_nothing_that_they_quote_in_the_log(variables):
    script = """if True:
        import asyncio, logging, warnings
        from turnkeep_server.cli.logs import LogLevel, start_logging
        start_logging(LogLevel.debug)
        for name in ("grpc._cython.cygrpc", "asyncpg.pool", "asyncio", "httpx", "httpcore.http11"):
            for level in (logging.DEBUG, logging.INFO, logging.ERROR):
                logging.getLogger(name).log(level, "MARKER %s", "MARKER")
        warnings.warn("MARKER")
        asyncio.new_event_loop().create_future().set_exception(KeyError("MARKER"))
    """
    logs = subprocess.run(
        [sys.executable, "-c", script], env=variables, capture_output=True, text=True
    ).stderr
    lines = [json.loads(line) for line in logs.splitlines()]
    assert len(lines) == 7 and lines[-1]["error"] == "KeyError"
    assert "MARKER" not in logs
