"""Keeps the other libraries, and their many dependencies, out of Turnkeep's own environment."""

import subprocess
import sys
from pathlib import Path

from tests.harness import ROOT
from tests.load.report import BenchError

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_FOLDER = ROOT / ".tools" / "peers"

NO_TELEMETRY = {
    "LANGCHAIN_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def peers_python() -> Path:
    """Installs the libraries at first use, and again when their list changes."""
    python, installed = _FOLDER / "bin" / "python", _FOLDER / _REQUIREMENTS.name
    wanted = _REQUIREMENTS.read_text()
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing the other libraries into {_FOLDER}", flush=True)
        for command in (
            [sys.executable, "-m", "venv", "--clear", _FOLDER],
            [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", _REQUIREMENTS],
        ):
            if subprocess.run(command).returncode:
                raise BenchError("the other libraries could not be installed")
        installed.write_text(wanted)
    return python
