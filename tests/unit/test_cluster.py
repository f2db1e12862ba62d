"""The private cluster, on the machine's real PostgreSQL programs."""

import os
import pwd
import shutil
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import asyncpg
import pytest

from tests.harness import Database, environment, wait_until
from tests.processes import has_ended, postmaster
from turnkeep_server.errors import StartupError
from turnkeep_server.store.cluster import postgres_program, private_cluster, programs

OWNER = """
import pathlib, sys
from turnkeep_server.store.cluster import private_cluster
with private_cluster(pathlib.Path(sys.argv[1])) as url:
    print(url, flush=True)
    sys.stdin.read()
"""


def value(url, statement="SELECT word FROM note"):
    return Database(url).query(statement)[0][0]


def socket_folder(url):
    return Path(unquote(urlsplit(url).hostname))


@contextmanager
def other_process(folder):
    command = [sys.executable, "-c", OWNER, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(), text=True, **pipes) as process:
        yield process, process.stdout.readline().strip()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A stopped cluster with one row. It is made under a closed home, at an awkward path."""
    home = tmp_path_factory.mktemp("home")
    home.chmod(0o700)
    folder = home / "Zoë's 会话, $HOME & more" / ("long " * 40) / "data"
    with private_cluster(folder) as url:
        Database(url).query("CREATE TABLE note AS SELECT 'kept' AS word")
    assert stat.S_IMODE(home.stat().st_mode) == stat.S_IMODE(folder.stat().st_mode) == 0o700
    return folder


@pytest.fixture
def folder(original, tmp_path):
    """A copy, as `cp -r` leaves it: with the copier as its owner, and a wider mode."""
    copy = shutil.copytree(original, tmp_path / "copy")
    (copy / "postgres").chmod(0o755)
    yield copy
    shutil.rmtree(copy, ignore_errors=True)


def test_the_cluster_is_durable_private_and_gone_afterwards(original, monkeypatch):
    monkeypatch.setenv("PGPORT", "1")
    with private_cluster(original) as url:
        server = postmaster(original)
        assert [value(url, f"SHOW {name}") for name in ("fsync", "synchronous_commit")] == ["on", "on"]
        assert value(url, "SHOW listen_addresses") == ""
        assert stat.S_IMODE(socket_folder(url).stat().st_mode) == 0o700
        assert value(url, "SHOW server_encoding") == "UTF8"
        assert b"kept" in Database(url).dump()
        assert os.getpgid(server.pid) != os.getpgrp()
    assert has_ended(server)
    assert not socket_folder(url).exists()


def test_a_moved_folder_keeps_its_data(folder):
    moved = folder.rename(folder.with_name("elsewhere"))
    with private_cluster(moved) as url:
        assert value(url) == "kept"


def test_the_last_user_stops_the_cluster_whoever_started_it(folder):
    with ExitStack() as second:
        with other_process(folder) as (_, first_url):
            url = second.enter_context(private_cluster(folder))
            server = postmaster(folder)
        assert (url, value(url)) == (first_url, "kept")
    assert has_ended(server)


def test_users_who_arrive_together_at_an_empty_folder_share_one_cluster(tmp_path):
    def identity(_):
        with private_cluster(tmp_path) as url:
            return value(url, "SELECT system_identifier FROM pg_control_system()")

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(identity, range(4)))) == 1
    assert not (tmp_path / "postgres" / "postmaster.pid").exists()


@pytest.mark.parametrize("socket_survives", [True, False])
def test_a_cluster_whose_owner_was_killed_is_taken_over(folder, socket_survives):
    with other_process(folder) as (owner, first_url):
        owner.kill()
    orphan = postmaster(folder)
    if not socket_survives:
        shutil.rmtree(socket_folder(first_url))
    with private_cluster(folder) as url:
        assert value(url) == "kept"
        assert (postmaster(folder) == orphan) == socket_survives
    wait_until(lambda: has_ended(orphan))


def test_a_copy_of_a_running_folder_never_reaches_the_original(original, tmp_path):
    with private_cluster(original) as url:
        with private_cluster(shutil.copytree(original, tmp_path / "copy")) as copy_url:
            Database(copy_url).query("UPDATE note SET word = 'changed'")
        assert value(url) == "kept"


def test_a_killed_postgres_comes_back_at_the_same_url_with_what_was_committed(folder):
    with private_cluster(folder) as url:
        Database(url).query("UPDATE note SET word = 'committed'")
        killed = postmaster(folder)
        killed.kill()

        def answer():
            with suppress(OSError, asyncpg.PostgresError):
                return value(url)

        assert wait_until(answer) == "committed"
        assert postmaster(folder) != killed


def test_a_cluster_that_cannot_start_says_why(folder):
    (folder / "postgres" / "postgresql.conf").write_text("no_such_setting = 1\n")
    with pytest.raises(StartupError, match=r"did not start: .*postgresql\.conf"), private_cluster(folder):
        pass


def test_data_from_a_version_that_is_not_installed_names_that_version(folder):
    (folder / "postgres" / "PG_VERSION").write_text("99\n")
    with pytest.raises(StartupError, match=r"PostgreSQL 99, .* Run `.*install.*99"), private_cluster(folder):
        pass


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test here already runs without root")
def test_the_cluster_runs_without_root():
    account = pwd.getpwnam("nobody")
    # Imports come first, because that account may be unable to read this checkout or this Python.
    script = OWNER.replace("with ", f"import os; os.setuid({account.pw_uid})\nwith ")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, account.pw_uid, account.pw_gid)
        command = [sys.executable, "-c", script, f"{home}/data"]
        subprocess.run(command, env=environment(), input=b"", capture_output=True, check=True)
        # Root may look in, as with sudo, without taking the data from its owner.
        with private_cluster(Path(home, "data")):
            assert postmaster(Path(home, "data")).uids().real == account.pw_uid


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Hides the machine's PostgreSQL, and returns a function that installs a stand-in of some version."""
    monkeypatch.setattr(programs, "_PACKAGE_FOLDERS", [f"{tmp_path}/*/bin"])
    monkeypatch.setattr(sys, "prefix", "")
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.delenv("CONDA_PREFIX", raising=False)

    def install(place, version):
        (folder := tmp_path / place).mkdir(parents=True)
        for name in ("postgres", "initdb"):
            (folder / name).write_text(f"#!/bin/sh\necho '{name} (PostgreSQL) {version}'\n")
            (folder / name).chmod(0o755)
        return folder.resolve()

    return install


def test_too_old_a_postgres_gives_the_install_command(install):
    install("14/bin", "14.9")
    with pytest.raises(StartupError, match=r"15 or newer is not installed\. Run `conda install"):
        postgres_program("initdb")


def test_new_clusters_use_path_or_the_newest_and_old_ones_their_own_version(install):
    _, own, newest = install("9.6/bin", "9.6.1"), install("15/bin", "15.2"), install("18/bin", "18beta1")
    assert (programs.program_folder(), programs.program_folder(15)) == (newest, own)
    assert install("path", "16.1 (Homebrew)") == programs.program_folder()
