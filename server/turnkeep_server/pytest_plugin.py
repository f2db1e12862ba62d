"""Fixtures for the tests of applications that use Turnkeep.

pytest loads this module in every run where Turnkeep is installed, so only the fixtures import anything.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from turnkeep import Client
    from turnkeep_server.testing import ThrowawayServer


@pytest.fixture(scope="session")
def turnkeep_server_flags() -> list[str]:
    """Flags for `turnkeep serve`. Override it in conftest.py."""
    return []


@pytest.fixture(scope="session")
def turnkeep_server(turnkeep_server_flags: list[str]) -> Iterator["ThrowawayServer"]:
    """A real Turnkeep server for the whole run, deleted afterwards."""
    from turnkeep_server.testing import throwaway_server

    with throwaway_server(*turnkeep_server_flags) as server:
        yield server


@pytest.fixture
def turnkeep_client(
    turnkeep_server: "ThrowawayServer", monkeypatch: pytest.MonkeyPatch
) -> Iterator["Client"]:
    """A client for an empty tenant. During the test, `Client()` and `AsyncClient()` reach that tenant too."""
    from turnkeep import Client

    # An earlier test may have left it stopped.
    turnkeep_server.start()
    monkeypatch.setenv("TURNKEEP_ADDRESS", turnkeep_server.address)
    monkeypatch.setenv("TURNKEEP_API_KEY", turnkeep_server.new_key())
    with Client() as client:
        yield client
