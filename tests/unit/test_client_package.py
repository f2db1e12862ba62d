import json
import subprocess
import sys

from tests.harness import ROOT, environment
from turnkeep._context import ContextFields
from turnkeep.v1.context_pb2 import ContextOptions
from turnkeep.v1.memory_service_pb2 import DESCRIPTOR

PACKAGE = ROOT / "client/turnkeep"


def sources(folder):
    return {path.name: path.read_text() for path in folder.glob("*.py")}


def test_the_sync_client_is_what_the_async_one_generates(tmp_path):
    subprocess.run([sys.executable, ROOT / "client/generate_sync.py", tmp_path], check=True)
    assert sources(PACKAGE / "_sync") == sources(tmp_path), "run client/generate_sync.py"


def test_the_client_imports_neither_the_server_nor_an_sdk():
    program = "import sys, turnkeep; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment(), text=True).split()
    assert not {"turnkeep_server", "asyncpg", "tiktoken", "openai", "anthropic", "pydantic"} & set(loaded)


def test_the_client_offers_every_context_option():
    assert ContextFields.__annotations__.keys() == set(ContextOptions.DESCRIPTOR.fields_by_name)


def test_the_service_config_names_only_real_methods():
    service = DESCRIPTOR.services_by_name["MemoryService"]
    real = [{"service": service.full_name, "method": method.name} for method in service.methods]
    for config in json.loads((PACKAGE / "service_config.json").read_text())["methodConfig"]:
        assert all(name in real for name in config["name"])
