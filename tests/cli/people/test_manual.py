import re
import shlex

import pytest

from tests.harness import ROOT


def timeless(text):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "TIME", text)


@pytest.mark.parametrize("name", ["cli.md", "moving-data.md"])
def test_every_sample_prints_what_the_page_shows(run, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / name).read_text()
    blocks = re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL)
    assert {language for language, _ in blocks} == {"console"}
    samples = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(text for _, text in blocks), re.MULTILINE)
    assert len(samples) == page.count("\n$ ")
    for command, shown in samples:
        words, stdin = shlex.split(command.replace("$UNSET", "")), ""
        if words[0] == "cat":
            (tmp_path / words[1]).write_text(shown)
            continue
        if words[0] == "echo":
            stdin, words = f"{words[1]}\n", words[3:]
        if asks := "[y/N] y\n" in shown:
            stdin, shown = "y\n", shown.replace("[y/N] y\n", "[y/N] ")
        until = shown.splitlines()[-2] if shown.endswith("^C\n") else None
        assert words[0] == "turnkeep"
        result = run(*words[1:], stdin=stdin.encode(), terminal=asks, until=until)
        # A failure's last line comes after the output.
        notes, mark, failure = result.err.partition("turnkeep: ")
        printed = notes + result.out + mark + failure
        assert timeless(printed) == timeless(shown.removesuffix("^C\n")), command
