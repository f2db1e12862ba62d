import subprocess
import sys

import psutil
import pytest

from tests.harness import environment, wait_until
from turnkeep_server.errors import StartupError
from turnkeep_server.testing import throwaway_server

USERS_TESTS = """
import pytest, turnkeep

@pytest.mark.parametrize("repeat", range(2))
def test_each_test_starts_empty_and_the_app_needs_no_settings(turnkeep_client, repeat):
    with turnkeep.Client() as apps_own:
        assert apps_own.conversation("ana", "trip").append("Hello").seqs == [1]
    assert turnkeep_client.conversation("ana", "trip").get_context().head_seq == 1

def test_data_outlasts_a_restart(turnkeep_client, turnkeep_server):
    turnkeep_client.conversation("ana", "trip").append("Hello")
    turnkeep_server.restart()
    assert turnkeep_client.conversation("ana", "trip").get_context().head_seq == 1
"""


def processes_in(folder):
    """The server names its data folder, and PostgreSQL works in it."""
    found = psutil.process_iter(["cmdline", "cwd"])
    return [each for each in found if f"{folder}/turnkeep-throwaway" in str(each.info)]


def test_a_users_tests_get_a_server_that_ignores_their_settings_and_leaves_nothing(tmp_path):
    (tmp_path / "test_app.py").write_text(USERS_TESTS)
    (scratch := tmp_path / "scratch").mkdir()
    variables = environment(
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        TMPDIR=str(scratch),
        TURNKEEP_DATABASE_URL="not a URL",
        TURNKEEP_MASTER_KEY="not a key",
    )
    command = [sys.executable, "-m", "pytest", "-p", "turnkeep_server.pytest_plugin"]
    run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert "3 passed" in run.stdout, run.stdout + run.stderr
    assert not list(scratch.iterdir())
    assert not processes_in(scratch)


def test_loading_the_plugin_imports_nothing_else():
    program = "import sys, pytest; old = {*sys.modules}; import turnkeep_server.pytest_plugin"
    program += "; print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment(), text=True).split()
    assert sorted(loaded) == ["turnkeep_server", "turnkeep_server.pytest_plugin"]


def test_a_killed_owner_leaves_no_process(tmp_path):
    program = "from turnkeep_server.testing import *\nwith throwaway_server(): print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program],
        env=environment(TMPDIR=str(tmp_path)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as owner:
        owner.stdout.readline()
        assert len(processes_in(tmp_path)) > 1
        owner.kill()
    wait_until(lambda: not processes_in(tmp_path), "the server and PostgreSQL to stop")


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(StartupError, match="--no-such-flag"), throwaway_server("--no-such-flag"):
        pass
