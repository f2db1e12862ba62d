"""Rolling a summary forward, with a model or without one."""

from collections.abc import Sequence
from typing import Protocol

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.jobs.endpoint import ModelError
from turnkeep_server.jobs.summarisers.extractive import ExtractiveSummariser
from turnkeep_server.jobs.summarisers.model import EndpointSummariser

__all__ = ["EndpointSummariser", "ExtractiveSummariser", "ModelError", "Summariser"]


class Summariser(Protocol):
    # The tokens of turns that make one step. More are accepted, and taken in several pieces.
    window: int

    async def summarise(self, previous: str, turns: Sequence[Turn], tokens: int) -> str:
        """`previous` and then `turns`, in a text whose `quote_text` costs at most `tokens`.

        It is empty when there is nothing to say or no room. System turns are left out, since a context
        keeps them. Raises `ModelError`.
        """

    async def aclose(self) -> None: ...
