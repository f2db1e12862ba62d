"""What only a real process shows: signals, pipes, terminals and imports."""

import os
import re
import signal
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.harness import PATIENCE, wait_until
from tests.processes import has_ended


def test_a_closed_pipe_is_quiet_and_no_server_dependency_is_imported(spawn, settings, chat):
    chat.append("Hello")
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn("show", "ana", "trip", env=settings | {"PYTHONPROFILEIMPORTTIME": "1"}, stdout=writer)
    os.close(writer)
    lines = process.communicate(timeout=PATIENCE)[1].splitlines()
    assert process.returncode == 1 and all(line.startswith("import time:") for line in lines)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "grpc" in imported
    assert not imported & {"asyncpg", "cryptography", "httpx", "numpy", "tiktoken", "uvloop"}


def test_watch_prints_at_once_and_ends_quietly_on_ctrl_c_and_with_a_reason_on_forget(spawn, settings, chat):
    chat.append("before")
    interrupted, left = watchers = [spawn("watch", "ana", "trip", env=settings) for _ in range(2)]
    announcement = "Watching trip after version 1. Ctrl-C stops.\n"
    assert [each.stderr.readline() for each in watchers] == [announcement, announcement]
    with chat.stream_reply() as reply:
        reply.write("Half")
        reply.flush()
        begun = "A reply begins:\n    Half"
        assert [each.stdout.read(len(begun)) for each in watchers] == [begun, begun]
        reply.write(" and half")
    assert left.stdout.readline() == " and half\n" and "(the reply above)" in left.stdout.readline()
    interrupted.send_signal(signal.SIGINT)
    assert (interrupted.wait(PATIENCE), interrupted.stderr.read()) == (130, "")
    chat.forget()
    assert (left.wait(PATIENCE), left.stderr.read()) == (1, "turnkeep: the conversation was forgotten\n")


def test_ctrl_c_at_the_question_forgets_nothing(spawn, settings, chat):
    chat.append("Hello")
    person, terminal = os.openpty()
    process = spawn("forget", "ana", "trip", env=settings, stdin=terminal, stderr=terminal)
    os.close(terminal)
    with open(person, "rb", buffering=0) as screen:
        seen = b""
        while b"[y/N]" not in seen:
            seen += screen.read(1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert chat.get().turn_count == 1


@pytest.fixture
def scratch():
    """Short, because a socket's path is limited, and open to the account that runs PostgreSQL for root."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def test_the_demo_tells_its_story_and_leaves_nothing(spawn, scratch, tmp_path):
    process = spawn("demo", env={"TMPDIR": str(scratch)})
    told, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, errors) == (0, "")
    assert re.findall(r"^  (\w+) .*%", told, re.MULTILINE)[:4] == ["pins", "summary", "history", "recall"]
    story = (
        *("which the summary covers", "Pinned:", "No rental car", "Summarised", "12 days around Lisbon"),
        *("Recalled", "keeps a spare key", "ben finds 0 turns", "Forgot ana's", "Nothing to forget"),
        *("now fails", "Forgot everything", "ana has no conversations", "ben has trip"),
    )
    assert re.search(".*".join(story), told, re.DOTALL), told
    assert not [*scratch.iterdir(), *tmp_path.iterdir()]


def test_the_demo_leaves_nothing_when_ctrl_c_is_pressed_again_and_again(spawn, scratch):
    process = spawn("demo", env={"TMPDIR": str(scratch)})
    wait_until(lambda: list(scratch.glob("*/data/postgres/postmaster.pid")))
    started = psutil.Process(process.pid).children(recursive=True)
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert process.returncode in (130, -signal.SIGINT) and process.stderr.read() == ""
    assert started and all(map(has_ended, started))
    assert not list(scratch.iterdir())
