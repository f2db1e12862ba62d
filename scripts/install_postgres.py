"""Installs PostgreSQL's programs if Turnkeep finds none: the system's package, or else conda-forge's."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from turnkeep_server.errors import StartupError
from turnkeep_server.store.cluster import postgres_program

IS_ROOT = os.geteuid() == 0
SYSTEM_COMMANDS = {
    "apt-get": [
        "apt-get update -qq",
        "env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql",
    ],
    "dnf": ["dnf install -y postgresql-server"],
    "apk": ["apk add postgresql"],
    "brew": ["brew install postgresql@17"],
}


def problem() -> StartupError | None:
    try:
        postgres_program("initdb")
    except StartupError as error:
        return error
    return None


def run(command: list[str]) -> bool:
    print(shlex.join(command), flush=True)
    return subprocess.run(command, check=False).returncode == 0


def install_from_system() -> None:
    tool = next(filter(shutil.which, SYSTEM_COMMANDS), None)
    prefix = [] if IS_ROOT or tool == "brew" else ["sudo"]
    if tool and all(map(shutil.which, prefix)):
        for command in SYSTEM_COMMANDS[tool]:
            run([*prefix, *command.split()])


def install_from_conda_forge() -> None:
    tool = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    # Under root, PostgreSQL runs as another account, which may be unable to enter the checkout.
    home = Path("/opt/turnkeep-postgres") if IS_ROOT else Path(sys.prefix, "postgres")
    options = ["--yes", "--quiet", "--prefix", str(home), "--override-channels", "--channel", "conda-forge"]
    if tool and run([tool, "create", *options, "postgresql>=15"]):
        # Turnkeep looks beside its own Python, and follows the link to the other programs.
        link = Path(sys.prefix, "bin", "postgres")
        link.unlink(missing_ok=True)
        link.symlink_to(home / "bin" / "postgres")


if __name__ == "__main__":
    # A system's package can be too old, so conda-forge may be needed even after it has installed.
    for install in (install_from_system, install_from_conda_forge):
        if problem():
            install()
    sys.exit(problem())
