"""Leaves out the tests that need Go, Node.js or Maven, unless `make test-polyglot` asks for them."""

import os

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "toolchains: needs Go, Node.js or Maven")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not os.environ.get("TURNKEEP_TEST_POLYGLOT"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("toolchains")])
        items[:] = [item for item in items if not item.get_closest_marker("toolchains")]
