"""Runs the `turnkeep` command as a person does."""

import contextlib
import re
import subprocess
import sys

import pytest

import turnkeep
from tests.harness import PATIENCE, environment, wait_until

COMMAND = [sys.executable, "-m", "turnkeep_server"]


@pytest.fixture
def variables(tmp_path):
    """The default data folder is under this home, so no test can touch the developer's own."""
    return environment(HOME=str(tmp_path), XDG_DATA_HOME=str(tmp_path))


@pytest.fixture
def cli(variables):
    """Runs a command to its end."""

    def run(*arguments, **env):
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=variables | env, capture_output=True, text=True, timeout=PATIENCE)

    return run


@pytest.fixture
def refusal(cli):
    """Runs a command that must fail with one line, and returns the line."""

    def run(*arguments, **env):
        result = cli(*arguments, **env)
        assert result.returncode > 0 and result.stdout == ""
        (line,) = result.stderr.splitlines()
        return line

    return run


class LocalServer:
    """`turnkeep serve` on a private cluster, in a process group of its own like a terminal's job."""

    def __init__(self, folder, log, env):
        self.folder, self._log = folder, log
        command = [*COMMAND, "serve", "--listen", "127.0.0.1:0", "--data-dir", folder]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, env=env, stdout=output, stderr=output, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def key(self):
        return (self.folder / "api.key").read_text().strip()

    def wait_ready(self):
        def announcement():
            assert self.process.poll() is None, self.output
            return re.search(r"listening on (\S+)\n.*'\n\n", self.output, re.DOTALL)

        self.address = wait_until(announcement)[1]
        return self

    def client(self):
        return turnkeep.Client(self.address, api_key=self.key)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


@pytest.fixture
def serve_locally(variables, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(folder, **env):
            server = LocalServer(folder, tmp_path / "serve.log", variables | env)
            stack.callback(server.stop)
            return server.wait_ready()

        yield start
