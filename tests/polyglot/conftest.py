"""Leaves out the tests that need Go, Node.js or Maven, unless `make test-polyglot` asks for them."""

import os

import pytest

LEFT_OUT = pytest.StashKey[int]()


def pytest_configure(config):
    config.addinivalue_line("markers", "toolchains: needs Go, Node.js or Maven")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not os.environ.get("TURNKEEP_TEST_POLYGLOT"):
        left_out = [item for item in items if item.get_closest_marker("toolchains")]
        items[:] = [item for item in items if not item.get_closest_marker("toolchains")]
        config.hook.pytest_deselected(items=left_out)
        config.stash[LEFT_OUT] = len(left_out)


def pytest_terminal_summary(terminalreporter, config):
    if count := config.stash.get(LEFT_OUT, 0):
        terminalreporter.write_line(
            f"Left out {count} tests of the Go, TypeScript and Java examples, grpcurl and ghz. "
            "`make test-polyglot` runs them."
        )
