"""A wrong setting stops a command with one line, before anything has been changed."""

import re
import socket
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from typer.main import get_command

from tests.harness import MASTER_KEY, ROOT
from turnkeep_server import __version__
from turnkeep_server.cli.main import app
from turnkeep_server.cli.settings import Settings

SERVE = ("serve", "--listen", "127.0.0.1:0")
URL = "postgresql://ana:hunter2@127.0.0.1:1/chat"


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (("serve", "--listen", "50051"), {}, "HOST:PORT"),
        (("serve",), {"TURNKEEP_LISTEN": "127.0.0.1:70000"}, "HOST:PORT"),
        (("serve", "--listen", URL), {}, "HOST:PORT"),
        ((*SERVE, "--workers", "0"), {}, "--workers"),
        (SERVE, {"TURNKEEP_CACHE_MB": "plenty"}, "TURNKEEP_CACHE_MB"),
        ((*SERVE, "--drain-seconds", "nan"), {}, "--drain-seconds"),
        ((*SERVE, URL), {}, "unexpected extra argument"),
        ((*SERVE, "--data-dir", "data"), {"TURNKEEP_DATABASE_URL": URL}, "both set"),
        ((*SERVE, "--data-dir", "/dev/null/data"), {}, "as the data folder"),
        ((*SERVE, "--database-url", "host=db password=hunter2"), {}, "postgresql://"),
        ((*SERVE, "--database-url", ""), {}, "postgresql://"),
        ((*SERVE, "--database-url", URL), {}, "needs TURNKEEP_MASTER_KEY"),
        (SERVE, {"TURNKEEP_MASTER_KEY": "hunter2"}, "32 bytes in base64"),
        ((*SERVE, "--database-url", URL), {"TURNKEEP_MASTER_KEY": MASTER_KEY}, "database"),
        (("keys", "create"), {}, "--tenant"),
        (("keys", "create", "--tenant", "acme", "--role", "owner"), {}, "service, support, admin"),
    ],
)
def test_a_bad_setting_is_one_line_with_no_secret(refusal, tmp_path, arguments, env, cause):
    line = refusal(*arguments, **env)
    assert cause in line
    assert "hunter2" not in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_taken_port_is_refused_before_a_cluster_is_made(refusal, tmp_path, host):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taker:
        assert "in use" in refusal("serve", "--listen", f"{host}:{taker.getsockname()[1]}")
    assert not list(tmp_path.iterdir())


def test_the_version_is_printed_and_the_client_distribution_shares_it(cli):
    assert cli("--version").stdout == f"turnkeep {__version__}\n"
    assert f'version = "{__version__}"' in (ROOT / "client" / "pyproject.toml").read_text()


def test_reading_the_command_line_loads_none_of_the_heavy_libraries(variables):
    script = "import sys, turnkeep_server.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True).split()
    assert not {"asyncpg", "cryptography", "grpc", "numpy", "tiktoken", "uvloop"} & set(loaded)


def test_every_setting_has_a_flag_a_variable_and_a_row_in_the_manual():
    manual = Path(ROOT, "docs", "configuration.md").read_text()
    options = {option.name: option for option in get_command(app).commands["serve"].params}
    # The master key has only a variable or a file, and sharing follows from --workers.
    derived = {"master_key", "master_key_file", "share_port", "shared_memory"}
    assert {field.name for field in fields(Settings)} - set(options) == derived
    for name, option in options.items():
        assert option.envvar == f"TURNKEEP_{name.upper()}"
        assert re.search(rf"^\| `{option.opts[0]}\b.*`{option.envvar}`", manual, re.MULTILINE), name
