"""A short run of racing clients under each kind of fault, held against every guarantee."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.robustness.checkers import CHECKERS, violations
from tests.robustness.deployment import Deployment
from tests.robustness.logs import errors_in
from tests.robustness.seeds import SEEDS
from tests.robustness.traffic import Run


@pytest.fixture(scope="module")
def outcome():
    async def play():
        async with Deployment() as deployment:
            await deployment.start()
            run = Run(deployment, SEEDS[0])
            history = await run.play(operations=2000, faults=7)
            return SimpleNamespace(history=history, run=run, logs=deployment.logs())

    return asyncio.run(play())


@pytest.mark.parametrize("checker", CHECKERS)
def test_a_history_under_faults_is(checker, outcome):
    assert violations(checker, outcome.history) == []


def test_no_fault_is_logged_as_a_bug(outcome):
    assert errors_in(outcome.logs) == []


def test_the_run_met_what_the_checkers_look_for(outcome):
    run, calls = outcome.run, outcome.history.calls
    assert len(run.faults) == 7
    assert {"SOURCE_SUMMARY", "SOURCE_RECALL", "resumed watch"} <= set(run.clients.met)
    assert {call.code for call in calls if call.kind == "append"} >= {"OK", "ABORTED", "UNAVAILABLE"}
    compared = [call for _, life in outcome.history.lives() for call in life]
    assert {call.kind for call in compared} == {
        "append",
        "edit",
        "delete",
        "list",
        "context",
        "search",
        "watch",
    }
    assert len(compared) > len([call for call in calls if call.ok]) / 3
