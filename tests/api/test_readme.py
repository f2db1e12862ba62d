import re

from tests.harness import ROOT


def test_the_first_example_is_short_and_runs(server, tenant, monkeypatch, capsys):
    monkeypatch.setenv("TURNKEEP_ADDRESS", server.address)
    monkeypatch.setenv("TURNKEEP_API_KEY", tenant.key)
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    exec(example, {})
    assert capsys.readouterr().out == "['Find me a flight to Lisbon.', 'Which day?']\n"
    assert len(example.splitlines()) < 10


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
