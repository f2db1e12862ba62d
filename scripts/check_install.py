"""Installs the last commit outside the checkout, as users do, and calls each installation.

The server is installed from a wheel and from a git URL. The client is installed alone, and calls both.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = f"git+{Path(__file__).resolve().parent.parent.as_uri()}"
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("TURNKEEP_", "PYTHON"))
}

CONVERSATION = """
from turnkeep import Client
chat = Client().conversation("ana", "install-check")
chat.append("Is anyone there?")
context = chat.get_context()
assert context.turns[-1].parts[0].text == "Is anyone there?" and context.token_count > 0, context
"""
NO_SERVER = """
from importlib.util import find_spec
present = [name for name in ("asyncpg", "tiktoken", "turnkeep_server") if find_spec(name)]
assert not present, f"the client brought {present}"
"""


def run(*command: str | Path, **variables: str) -> None:
    subprocess.run(command, env=ENVIRONMENT | variables, check=True, timeout=900)


def pip(python: str | Path, *arguments: str | Path) -> None:
    run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def install(name: str, requirement: str | Path) -> Path:
    """Returns the bin folder of a new environment that holds `requirement`."""
    print(f"installing the {name}", flush=True)
    run(sys.executable, "-m", "venv", name)
    programs = Path(name, "bin").absolute()
    pip(programs / "python", "install", requirement)
    return programs


def check_serving(server: Path, client: Path) -> None:
    data = {"TURNKEEP_DATA_DIR": str(server.parent / "data")}
    command = [server / "turnkeep", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=ENVIRONMENT | data, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("listening on "), "the server did not start"
            address = line.split()[-1]
            run(server / "turnkeep", "health", "--address", address)
            for programs in (server, client):
                run(programs / "python", "-c", CONVERSATION, TURNKEEP_ADDRESS=address, **data)
        finally:
            process.terminate()
    assert process.returncode == 0, f"the server ended with status {process.returncode}"


def main() -> None:
    # A PostgreSQL that `make` took from conda-forge is linked beside this Python.
    ENVIRONMENT["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
    client = install("client", f"{REPOSITORY}#subdirectory=client")
    run(client / "python", "-c", NO_SERVER)
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", "dist", REPOSITORY)
    (wheel,) = Path("dist").glob("turnkeep-*.whl")
    check_serving(install("wheel", wheel), client)
    check_serving(install("repository", REPOSITORY), client)
    print("all three installations work")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
