"""Finds the samples of the docs, and runs commands as a reader types them."""

import re
import subprocess

from tests.harness import ROOT, environment


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def shell_blocks(page, pattern):
    """The page's ```sh blocks in which `pattern` is found."""
    return [block for block in blocks(page, "sh") if re.search(pattern, block, re.MULTILINE)]


def run_shell(script, **variables):
    """Runs at the root of the checkout, and stops at the first command that fails."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.run(
        command,
        cwd=ROOT,
        env=environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def output_of(script, **variables):
    result = run_shell(script, **variables)
    assert result.returncode == 0, f"{script}\n{result.stdout}\n{result.stderr}"
    return result.stdout
