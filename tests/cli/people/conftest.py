"""Runs the command in this process, against the shared server, which is far quicker than starting one."""

import contextlib
import io
import json
import signal
import subprocess
import sys
from dataclasses import dataclass

import pytest

from tests.cli.conftest import COMMAND
from tests.harness import PATIENCE
from turnkeep_server.cli import main


class Stream(io.TextIOWrapper):
    def __init__(self, content=b"", terminal=False, encoding="utf-8"):
        super().__init__(io.BytesIO(content), encoding, newline="\n")
        self._terminal = terminal

    def isatty(self):
        return self._terminal

    @property
    def text(self):
        super().flush()
        return self.buffer.getvalue().decode(self.encoding)


class Interrupting(Stream):
    """Presses Ctrl-C once the output has `last` in it."""

    last = None

    def flush(self):
        if self.last and self.last in self.text:
            self.last = None
            raise KeyboardInterrupt


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def refusal(self):
        assert self.status > 0 and self.out == ""
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def settings(server, tenant):
    return {"TURNKEEP_ADDRESS": server.address, "TURNKEEP_API_KEY": tenant.key}


@pytest.fixture
def run(settings, variables):
    def run(*arguments, stdin=b"", terminal=False, until=None, encoding="utf-8", **env):
        out, err = Interrupting(terminal=terminal, encoding=encoding), Stream(terminal=terminal)
        out.last = until
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            screen = {"COLUMNS": "80", "TERM": "xterm", "NO_COLOR": "1"}
            patch.setattr("os.environ", variables | settings | screen | env)
            # It would take pytest's log handlers away.
            patch.setattr(main, "start_logging", lambda: None)
            patch.setattr(sys, "excepthook", sys.excepthook)
            patch.setattr(sys, "argv", ["turnkeep", *map(str, arguments)])
            patch.setattr(sys, "stdin", Stream(stdin, terminal))
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            main.main()
        return Result(ended.value.code or 0, out.text, err.text)

    return run


@pytest.fixture
def spawn(variables):
    """Starts the command as a real process, with pipes unless the test says otherwise."""
    with contextlib.ExitStack() as stack:
        # A shell makes a background pytest ignore Ctrl-C, and its children would inherit that.
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))

        def start(*arguments, env, **options):
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = subprocess.Popen(
                [*COMMAND, *arguments],
                env=variables | env,
                text=True,
                **pipes | options,
            )
            stack.enter_context(process)
            stack.callback(process.wait, PATIENCE)
            stack.callback(process.terminate)
            return process

        yield start


@pytest.fixture
def chat(client):
    return client.conversation("ana", "trip")
