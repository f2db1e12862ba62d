"""Runs the operator's samples. Only addresses and the id of a key are changed."""

import os
import re
import socket
import sys

import pytest
import trustme

from tests.manual import blocks, output_of, shell_blocks
from turnkeep_server.store.cluster import postgres_program

# A reader would run `serve` in a terminal of its own.
PRELUDE = f"""
turnkeep() {{
    [ "$1" = serve ] || {{ {sys.executable} -m turnkeep_server "$@"; return; }}
    {sys.executable} -m turnkeep_server "$@" > serving &
    trap "kill $!; wait" EXIT
    until grep -s 'listening on' serving; do kill -0 $!; sleep 0.1; done
}}
"""


@pytest.fixture
def typed(tmp_path):
    def run(script, **variables):
        folders = {"HOME": str(tmp_path), "XDG_DATA_HOME": "", "TURNKEEP_LISTEN": "127.0.0.1:0"}
        return output_of(f"cd {tmp_path}\n{PRELUDE}\n{script}", **folders | variables)

    return run


def test_the_operations_page(typed, tmp_path):
    keys, tls, limits = blocks("docs/operations.md", "sh")
    (client,) = blocks("docs/operations.md", "python")
    ca = trustme.CA()
    for name in ("ca", "clients"):
        ca.cert_pem.write_to_path(tmp_path / f"{name}.crt")
    for name in ("server", "backend"):
        leaf = ca.issue_cert("127.0.0.1")
        leaf.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.crt")
        leaf.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    tls, client = (re.sub(r"[\w.]+:50051", address, sample) for sample in (tls, client))
    (tmp_path / "sample.py").write_text(f"{client}\nprint('forgot', client.user('ana').forget())")
    keys = keys.replace("tk_3f9a1c07b2de", "$(turnkeep keys create --tenant acme)")
    output = typed(f"{tls}{sys.executable} sample.py\n{keys}{limits}")
    assert "serving\nforgot False\ntk_" in output
    assert re.search(r"acme +500", output)


def test_the_configuration_page(typed, fresh_database):
    own_database, prompt, containers = blocks("docs/configuration.md", "sh")
    assert containers.startswith("docker build")
    script = re.sub(r"postgresql://\S+", fresh_database.url, own_database)
    assert re.fullmatch(r"tk_\w+\nlistening on .*\n", typed(script))
    path = os.pathsep.join([str(postgres_program("psql").parent), os.environ["PATH"]])
    query = f"{prompt.strip()} -Atc 'SELECT tenant FROM turnkeep.api_keys'"
    assert typed(f"rm serving\nturnkeep serve\n{query}", PATH=path).endswith("\ndefault\n")


def test_the_memory_page(typed):
    (sample,) = shell_blocks("docs/memory.md", "")
    install, serve = sample.splitlines()
    if os.environ.get("TURNKEEP_TEST_EMBEDDING_MODEL") != serve.split()[-1]:
        pytest.skip(f"TURNKEEP_TEST_EMBEDDING_MODEL is not {serve.split()[-1]}, which needs `{install}`")
    assert "listening on" in typed(
        serve, HF_HOME=os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
    )
