"""Generates the sync client from the async one: `python client/generate_sync.py [FOLDER]`."""

import re
import subprocess
import sys
from pathlib import Path

import unasync

SOURCE = Path(__file__).resolve().parent / "turnkeep" / "_async"
TARGET = SOURCE.with_name("_sync")
HEADER = "# Generated from ../_async by client/generate_sync.py. Do not edit.\n"


def generate(target: Path) -> None:
    sources = sorted(SOURCE.glob("*.py"))
    names = {"_async": "_sync", "async_channel": "sync_channel"}
    for source in sources:
        names |= {f"Async{name}": name for name in re.findall(r"\bAsync([A-Z]\w*)", source.read_text())}
    for stale in target.glob("*.py"):
        stale.unlink()
    unasync.unasync_files(map(str, sources), [unasync.Rule(str(SOURCE), str(target), names)])
    for source in sources:
        generated = target / source.name
        generated.write_text(HEADER + generated.read_text())
    # Shorter lines wrap differently, and the new names sort differently.
    for command in (["check", "--select", "I,C4,UP028", "--fix", "--unsafe-fixes"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--config", "pyproject.toml", str(target)]
        subprocess.run(ruff, check=True, cwd=SOURCE.parents[2])


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if sys.argv[1:] else TARGET)
