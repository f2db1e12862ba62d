"""The grpcurl and ghz commands of the docs, against `turnkeep serve` with its defaults."""

import json
import re

import grpc
import pytest

from tests.cli.conftest import LocalServer
from tests.harness import ROOT, environment, refused
from tests.load.bench import Bench
from tests.load.report import Report
from tests.manual import blocks, output_of, shell_blocks
from turnkeep.v1.memory_pb2 import GetContextRequest
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub
from turnkeep_server.store.cluster import private_cluster

pytestmark = pytest.mark.toolchains

DEFAULT_ADDRESS = "127.0.0.1:50051"
CONFIGS = sorted((ROOT / "tests/load/ghz").glob("*.json"))


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    server = LocalServer(home / "data", home / "serve.log", environment(HOME=str(home)))
    try:
        yield server.wait_ready()
    finally:
        server.stop()


def statuses(report):
    """ghz exits with 0 even when every call fails."""
    return [(code, int(count)) for code, count in re.findall(r"\[([A-Za-z]+)\]\s+(\d+) responses", report)]


def test_the_readmes_commands_work_as_typed_through_reflection(local):
    samples = shell_blocks("README.md", r"^[^#\n]*\b(grpcurl|ghz) ")
    script = "".join(samples)
    assert "grpcurl " in script and "ghz " in script
    assert not re.search(r"-proto|-import-path", script)
    for block in samples:
        assert DEFAULT_ADDRESS in block
        output = output_of(block.replace(DEFAULT_ADDRESS, local.address), TURNKEEP_API_KEY=local.key)
        assert output.strip()
        assert [code for code, _ in statuses(output)] == ["OK"] * len(re.findall(r"\bghz ", block)), output


def test_the_ghz_configs_write_read_and_erase_through_reflection(local):
    (block,) = shell_blocks("docs/load-testing.md", r"^ghz --config")
    setup, *commands = block.replace("/tmp/turnkeep-load", str(local.folder)).splitlines()
    assert sorted(ROOT / command.split()[2] for command in commands) == CONFIGS
    assert not any({"proto", "protoset"} & json.loads(config.read_text()).keys() for config in CONFIGS)
    append, read, forget = (f"{setup}\n{command} --concurrency 4" for command in commands)

    with grpc.insecure_channel(local.address) as channel:

        def last_users_turns():
            request = GetContextRequest(user_id="load-199", conversation_id="load")
            metadata = [("authorization", f"Bearer {local.key}")]
            return MemoryServiceStub(channel).GetContext(request, metadata=metadata).context.turns

        assert statuses(output_of(f"{append} --total 400 {local.address}")) == [("OK", 400)]
        assert len(last_users_turns()) == 2
        assert statuses(output_of(f"{read} --total 200 {local.address}")) == [("OK", 200)]
        assert statuses(output_of(f"{forget} {local.address}")) == [("OK", 200)]
        with refused(grpc.StatusCode.NOT_FOUND):
            last_users_turns()


def test_the_sample_scenario_runs(tmp_path, capsys):
    (sample,) = blocks("docs/load-testing.md", "python")
    exec(sample, scenario := {})
    report = Report(quick=True)
    report.begin("sample", scenario["__doc__"])
    with private_cluster(tmp_path / "cluster") as url, Bench(tmp_path, url, report) as bench:
        scenario["run"](bench)
    assert re.search(r"large against small: [\d.]+x \(target: at most 4x\)", capsys.readouterr().out)
