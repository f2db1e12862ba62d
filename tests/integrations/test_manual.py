"""Runs every Python sample of docs/integrations.md."""

import re
import subprocess
import sys

import pytest

from tests.harness import ROOT, environment
from tests.integrations.scripted import langchain, openai_agents, pydantic_ai

SECTIONS = dict(part.split("\n", 1) for part in (ROOT / "docs/integrations.md").read_text().split("\n## "))
SAMPLES = {
    title: samples
    for title, text in SECTIONS.items()
    if (samples := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
}
FRAMEWORKS = {"OpenAI Agents SDK": openai_agents, "LangChain": langchain, "Pydantic AI": pydantic_ai}
TESTING = "Testing with pytest"


def test_no_sample_is_left_out():
    assert SAMPLES.keys() == {*FRAMEWORKS, TESTING}


@pytest.mark.parametrize("title", FRAMEWORKS)
def test_a_frameworks_samples_remember(title, server, tenant, client, monkeypatch, capsys):
    monkeypatch.setenv("TURNKEEP_ADDRESS", server.address)
    monkeypatch.setenv("TURNKEEP_API_KEY", tenant.key)
    scripted = FRAMEWORKS[title].Scripted(client)
    names = {"model": scripted.model}
    for sample in SAMPLES[title]:
        exec(sample, names)
        assert capsys.readouterr().out == "Done.\n"
        assert str(scripted.plain(scripted.seen[-1])).count("I live in Lisbon.") == 1
    names["client"].close()


def test_the_testing_samples_pass(tmp_path):
    # The second sample runs when pytest imports the file.
    (tmp_path / "test_app.py").write_text("\n".join(SAMPLES[TESTING]))
    command = [sys.executable, "-m", "pytest", "-s", "-p", "turnkeep_server.pytest_plugin"]
    variables = environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    output = subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    assert "[1]\n" in output and "1 passed" in output
