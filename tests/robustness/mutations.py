"""`make test-mutations`: without each safety mechanism, the tests named here must fail.

Each case patches a copy of the checkout, so the product has no switch that turns a mechanism off.
"""

import re
import shutil
import subprocess
import sys
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from tests.harness import ROOT

HISTORY = "tests/robustness/test_faults.py::test_a_history_under_faults_is"
GUARANTEES = "tests/api/test_guarantees.py::test_"
REPLIES = "tests/api/test_replies.py::test_"


class Mutation(NamedTuple):
    # Files of the store, and what to replace in each.
    files: str
    pattern: str
    replacement: str
    must_fail: tuple[str, ...]


MUTATIONS = {
    "the row lock": Mutation(
        "migrations/*.sql",
        r"(conversation_id = p_conversation)\s+FOR NO KEY UPDATE( SKIP LOCKED)?;",
        r"\1;",
        (f"{GUARANTEES}ordered_racing_writers_leave_no_gap_and_no_reader_sees_one", f"{HISTORY}[answered]"),
    ),
    "the stamp change": Mutation(
        "migrations/*.sql",
        r"(SET version = \w+\.version,) stamp = p_stamp,",
        r"\1",
        (f"{GUARANTEES}fresh_a_warm_server_shows_each_write_of_the_other", f"{HISTORY}[fresh]"),
    ),
    "the owner condition": Mutation(
        "migrations/*.sql",
        r"c\.user_id = p_user AND c\.tenant = p_tenant AND ",
        "",
        (
            "tests/api/test_isolation.py::test_every_rpc_treats_someone_elses_data_as_absent",
            f"{HISTORY}[private]",
        ),
    ),
    "a job's lease check": Mutation(
        "queries/jobs.sql",
        r"AND lease = \$5",
        "AND $5::bigint IS NOT NULL",
        ("tests/api/test_summaries.py::test_a_worker_whose_lease_has_passed_to_another_is_refused",),
    ),
    "a streamed reply's lease check": Mutation(
        "migrations/*.sql",
        r"c\.lease_id <> r\.lease_id THEN 'lease_lost'",
        "false THEN 'lease_lost'",
        (f"{REPLIES}a_reply_whose_lease_has_passed_to_another_is_refused_and_kept_aside",),
    ),
    "an appended reply's lease check": Mutation(
        "migrations/*.sql",
        r"RETURN 'lease_lost';",
        "NULL;",
        (f"{REPLIES}a_crashed_holder_blocks_nobody_and_is_refused_when_it_returns",),
    ),
}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("mechanism", MUTATIONS)
def test_tests_fail_without(mechanism, tmp_path):
    mutation = MUTATIONS[mechanism]
    for folder in ("client", "server", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    replaced = 0
    for path in (tmp_path / "server/turnkeep_server/store").glob(mutation.files):
        text, count = re.subn(mutation.pattern, mutation.replacement, path.read_text())
        path.write_text(text)
        replaced += count
    assert replaced, "the patch no longer applies"

    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml", "--tb=short", *mutation.must_fail]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    print(output)
    # A failure, and not an error in a fixture, which is what a copy that cannot start would give.
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    for test in mutation.must_fail:
        name = test.partition("::")[2]
        assert any(name in (each, each.partition("[")[0]) for each in failed), f"{name} did not fail"
