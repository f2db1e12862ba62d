"""Finds the PostgreSQL programs that are installed on this machine."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from turnkeep_server.errors import StartupError

OLDEST_VERSION = 15

# Package managers keep the server's programs off PATH, so that several versions can live side by side.
_PACKAGE_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/libexec/postgresql*",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "/Applications/Postgres.app/Contents/Versions/*/bin",
)

# Per package manager: the command for its default version, and for one given version.
_INSTALL_COMMANDS = {
    "apt-get": ("sudo apt-get install postgresql", "sudo apt-get install postgresql-{}"),
    "dnf": ("sudo dnf install postgresql-server", "sudo dnf install postgresql{}-server"),
    "apk": ("sudo apk add postgresql", "sudo apk add postgresql{}"),
    "brew": ("brew install postgresql@17", "brew install postgresql@{}"),
}
_CONDA_COMMANDS = ("conda install -c conda-forge postgresql", "conda install -c conda-forge postgresql={}")


def postgres_program(name: str) -> Path:
    """The path of a program such as `pg_dump`, from the installation that new clusters use."""
    program = program_folder() / name
    if not program.is_file():
        raise StartupError(f"the PostgreSQL in {program.parent} has no {name}; install its client programs")
    return program


def program_folder(version: int | None = None) -> Path:
    """The folder with the programs of that major version, or else of the first supported one."""
    for folder in _installations():
        found = _major_version(folder)
        if found == version or (version is None and found >= OLDEST_VERSION):
            return folder
    default, exact = next(
        (commands for tool, commands in _INSTALL_COMMANDS.items() if shutil.which(tool)), _CONDA_COMMANDS
    )
    if version is None:
        raise StartupError(
            f"PostgreSQL {OLDEST_VERSION} or newer is not installed. Run `{default}`, or pass --database-url"
        )
    raise StartupError(
        f"the data folder was made by PostgreSQL {version}, which is not installed. "
        f"Run `{exact.format(version)}`"
    )


def _installations() -> Iterator[Path]:
    """PATH comes first, so that it can choose a version; then the packages, newest first."""
    environments = [f"{prefix}/bin" for prefix in (sys.prefix, os.environ.get("CONDA_PREFIX")) if prefix]
    packages = [folder for pattern in _PACKAGE_FOLDERS for folder in glob(pattern)]
    packages.sort(key=lambda folder: [int(number) for number in re.findall(r"\d+", folder)], reverse=True)
    for folder in (*os.get_exec_path(), *environments, *packages):
        if server := shutil.which("postgres", path=folder):
            home = Path(server).resolve().parent
            if (home / "initdb").is_file():
                yield home


def _major_version(folder: Path) -> int:
    answer = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True, check=False)
    number = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(number[1]) if number else 0
